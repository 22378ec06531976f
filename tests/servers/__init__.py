"""Real servers on loopback ports, and clients for them that share no code with the product."""
