"""What a change event is: records, operations, table names, column types and formats."""
