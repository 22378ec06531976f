"""Makes a rules file from Flink SQL `CREATE TABLE` statements."""
