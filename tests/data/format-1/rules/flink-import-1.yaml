# Made by cdc-sieve import-flink. Unlike in Flink, columns that are not declared pass too;
# column.include.list removes them.
# Debezium must capture the tables that Flink read from a database. Their topics are matched under
# any topic.prefix; put yours in place of the leading wildcard.
#
# Not carried over:
# - line 1, in signups: the computed column seen; hostname; password
# - line 12, in archive: hostname; password

topics:
  '*.accounts.users':
tables:
  accounts.users:
    columns:
      id: STRING
      name: STRING
    routes:
      signups:
        to: filtered.signups.{topic}
        skipped.operations: u,d
      archive:
        to: filtered.archive.{topic}
        skipped.operations: d
