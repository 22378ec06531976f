"""Records and rules in, decisions out. Synchronous, with no I/O."""
