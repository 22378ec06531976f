"""The `where` language: Flink SQL predicates, compiled to closures."""
