"""Filters Debezium topics by per-table rules without losing a delete."""
