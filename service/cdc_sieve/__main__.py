"""Lets `python -m cdc_sieve` stand in for the `cdc-sieve` command."""

from cdc_sieve.cli.main import main

raise SystemExit(main())
