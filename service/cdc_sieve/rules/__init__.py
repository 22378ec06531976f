"""The rules file: its options, their layers and its diagnostics."""
