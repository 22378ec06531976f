"""`cdc-sieve demo`: a broker, a shop and a display around the real service."""
