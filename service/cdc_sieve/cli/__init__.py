"""The `cdc-sieve` command, a module per subcommand."""
