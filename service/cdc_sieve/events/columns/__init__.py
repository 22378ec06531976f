"""Column types, and reading and writing values of each."""
