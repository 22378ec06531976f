"""The functions that a predicate may call: the built-in ones, by subject, and the user's own."""
