"""The benchmark: `python -m bench --help`. docs/performance.md describes its method."""
