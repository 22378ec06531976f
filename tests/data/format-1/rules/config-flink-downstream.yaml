# yaml-language-server: $schema=rules.schema.json

# Makes Debezium's default output readable by Flink SQL, as plain 'format' = 'debezium-json'.
# See "Feeding Flink" in docs/formats.md for the column types to declare there.

topics:
  shop.*.*:

defaults:
  to: flink.{topic}
  # The schema gives the types and is then removed. Flink reads neither base64 decimals nor
  # dates and times as counts.
  schema-include: false
  encode.decimal-as-plain-number: true
  timestamp-format.standard: SQL
  # Flink's job fails on any record that is not a row change. It has no truncate, so the rows
  # of a truncated table stay in Flink.
  skipped.operations: t, m, ddl, heartbeat, transaction
  # It also fails on an update with no old row. Halt here instead, and name the fix.
  before-image: full
