# Where we differ from Flink's recorded answers: the reason, then each case and what we do.
# A row is Flink's row kind and the column values. docs/formats.md gives the same reasons.

Tombstones, truncates, schema changes and other records with no row are passed on:
  dbz-op-t: passed on
  dbz-op-t-lax: passed on
  dbz-op-m: passed on
  dbz-op-m-lax: passed on
  dbz-heartbeat: passed on
  dbz-heartbeat-lax: passed on
  dbz-transaction-marker: passed on
  dbz-transaction-marker-lax: passed on
  dbz-schema-change: passed on
  dbz-wrapped-tombstone: passed on
  dbz-tombstone: passed on
  dbz-null-literal: passed on
  dbz-null-literal-lax: passed on
  dbz-wrapped-null-payload: passed on
  dbz-wrapped-null-payload-lax: passed on
  canal-tombstone: passed on
  json-tombstone: passed on
  json-null-literal: passed on
  json-null-literal-lax: passed on
  jsontree-tombstone: passed on
  jsontree-null-literal: passed on
  jsontree-null-literal-lax: passed on
  canal-insert-data-empty: passed on
  canal-ddl-create: passed on
  canal-ddl-alter: passed on
  canal-ddl-alter-lax: passed on
  canal-ddl-truncate: passed on
  canal-ddl-truncate-lax: passed on

An update or delete with no old row is an ordinary event:
  dbz-u-null-before: -Unull +U[41,"rope",8]
  dbz-u-null-before-lax: -Unull +U[41,"rope",8]
  dbz-d-null-before: -Dnull
  dbz-d-null-before-lax: -Dnull
  canal-update-old-null: -Unull +U[41,"rope",3]
  canal-update-old-null-lax: -Unull +U[41,"rope",3]

MongoDB's string documents are read:
  dbz-mongo-string-after: +I[41,"rope",null]
  dbz-mongo-string-after-lax: +I[41,"rope",null]

The schema wrapper is recognised with `schema-include` unset:
  dbz-wrapped-but-option-off: +I[41,"rope",3]
  dbz-wrapped-but-option-off-lax: +I[41,"rope",3]

Debezium's counts, base64 and variable-scale decimals are read:
  dbz-wrapped-logical-decimal: +I["19.90"]
  dbz-wrapped-logical-decimal-lax: +I["19.90"]
  dbz-wrapped-logical-micro-timestamp: +I["2024-03-05T10:20:30.123456000"]
  dbz-wrapped-logical-micro-timestamp-lax: +I["2024-03-05T10:20:30.123456000"]
  dbz-ts-epoch-millis: +I["2024-03-05T10:20:30.123000000"]
  dbz-ts-epoch-millis-lax: +I["2024-03-05T10:20:30.123000000"]
  json-ts-epoch-millis: +I["2024-03-05T10:20:30.123000000"]
  json-ts-epoch-millis-lax: +I["2024-03-05T10:20:30.123000000"]
  json-ts-epoch-micros: +I["2024-03-05T10:20:30.123456000"]
  json-ts-epoch-micros-lax: +I["2024-03-05T10:20:30.123456000"]
  dbz-ts-epoch-nanos: +I["2024-03-05T10:20:30.123456789"]
  json-ts-epoch-nanos: +I["2024-03-05T10:20:30.123456789"]
  json-ts-epoch-millis-iso: +I["2024-03-05T10:20:30.123000000"]
  json-ltz-epoch-millis: +I["2024-03-05T10:20:30.123000000Z"]
  dbz-date-epoch-days: +I["2024-03-05"]
  dbz-date-epoch-days-lax: +I["2024-03-05"]
  dbz-time-epoch-micros: +I["10:20:30.123456"]
  dbz-time-epoch-micros-lax: +I["10:20:30.123456"]
  json-time-epoch-micros: +I["10:20:30.123456"]
  json-time-epoch-micros-lax: +I["10:20:30.123456"]
  dbz-dec-variable-scale: +I["19.90"]
  json-dec-variable-scale: +I["19.90"]

Times are read in either text form and with any offset:
  dbz-ts-sql-given-iso: +I["2024-03-05T10:20:30.000000000"]
  json-ts-sql-given-iso: +I["2024-03-05T10:20:30.000000000"]
  dbz-ts-iso-given-sql: +I["2024-03-05T10:20:30.000000000"]
  json-ts-iso-given-sql: +I["2024-03-05T10:20:30.000000000"]
  dbz-ts-iso-given-z: +I["2024-03-05T10:20:30.000000000"]
  json-ts-iso-given-z: +I["2024-03-05T10:20:30.000000000"]
  json-ltz-sql-offset: +I["2024-03-05T08:20:30.000000000Z"]
  dbz-ltz-iso-zero-offset: +I["2024-03-05T10:20:30.000000000Z"]
  json-ltz-iso-zero-offset: +I["2024-03-05T10:20:30.000000000Z"]
  dbz-ltz-iso-negative-offset: +I["2024-03-05T15:50:30.500000000Z"]
  json-ltz-iso-negative-offset: +I["2024-03-05T15:50:30.500000000Z"]
  dbz-date-with-z: +I["2024-03-05"]
  json-date-with-z: +I["2024-03-05"]
  dbz-time-with-z: +I["10:20:30.000"]
  dbz-ltz-iso-offset: +I["2024-03-05T08:20:30.000000000Z"]
  dbz-ltz-iso-offset-lax: +I["2024-03-05T08:20:30.000000000Z"]
  dbz-ltz-zoned-default-standard: +I["2024-03-05T10:20:30.123456000Z"]
  dbz-ltz-zoned-default-standard-lax: +I["2024-03-05T10:20:30.123456000Z"]
  dbz-ts-with-time-zone-type: +I["2024-03-05T10:20:30.000000000Z"]

Infinity, 24:00:00 and MySQL's zero date are ordinary values:
  canal-zero-date: +I["0000-00-00T00:00:00.000000000"]
  canal-zero-date-lax: +I["0000-00-00T00:00:00.000000000"]
  json-ltz-infinity: +I["infinity"]
  dbz-time-hour-24: +I["24:00:00.000"]
  json-time-hour-24: +I["24:00:00.000"]

No digit is lost:
  dbz-time-6: +I["10:20:30.123456"]
  json-time-6: +I["10:20:30.123456"]
  dbz-time-9: +I["10:20:30.123456789"]
  json-time-9: +I["10:20:30.123456789"]
  dbz-dec-half-up: +I["2.345"]
  dbz-dec-half-up-negative: +I["-2.345"]
  json-dec-half-up-negative: +I["-2.345"]
  dbz-dec-overflow: +I["12345.67"]
  dbz-dec-default-precision: +I["19.95"]
  dbz-str-from-fraction: +I["19.90"]
  dbz-str-from-long-fraction: +I["12345678901234567.891"]
  dbz-str-from-object: +I["{\"b\":1.50,\"a\":[1,null]}"]
  dbz-str-from-fraction-beside-decimal: +I["100.0",null]

A value that does not fit its type is an error, and is not replaced by another:
  json-object-for-bool: fails
  dbz-ts-sql-feb-30: fails
  json-ts-sql-feb-30: fails
  dbz-int-fraction: fails
  json-int-fraction: fails
  dbz-double-string-suffix: fails
  dbz-bool-garbage: fails
  dbz-bytes-from-number: fails
  dbz-map-from-scalar: fails

MySQL's and PostgreSQL's booleans, whole numbers with a point, and Connect's maps are read:
  canal-string-typed: +I[9007199254740993,"19.90",0.25,true,"2024-03-05T10:20:30.000000000","2024-03-05"]
  dbz-smallint-fraction: +I[7]
  json-smallint-fraction: +I[7]
  dbz-bool-one: +I[true]
  dbz-bool-string-one: +I[true]
  json-bool-string-one: +I[true]
  dbz-bool-string-t: +I[true]
  json-bool-string-t: +I[true]
  dbz-map-int-key: +I[{"1":"a"}]
  json-map-int-key: +I[{"1":"a"}]
  dbz-map-from-pairs: +I[{"a":1}]
  json-map-from-pairs: +I[{"a":1}]

Debezium's placeholder for an unchanged value is not data:
  dbz-u-toast-placeholder: -U[41,"rope",3] +U[41,"unavailable",8]

Only decimals and times are decoded, so `ignore-parse-errors` nulls no other column:
  dbz-bad-field-lax: +I[41,"rope","not decoded"]
  dbz-bad-key-field-lax: -D["not decoded","rope",3]
  dbz-bad-field-in-before-lax: -U[41,"rope","not decoded"] +U[41,"rope",8]
  json-bad-field-lax: +I[41,"rope","not decoded"]
  json-object-for-int-lax: +I["not decoded","rope",3]
  json-array-for-int-lax: +I["not decoded","rope",3]
  jsontree-bad-field-lax: +I[41,"rope","not decoded"]
  jsontree-array-for-int-lax: +I["not decoded","rope",3]
  canal-bad-field-lax: +I[41,"rope",3] +I[42,"tarp","not decoded"]
  dbz-array-bad-element-lax: +I["not decoded"]
  json-array-bad-element-lax: +I["not decoded"]
  dbz-map-bad-value-lax: +I["not decoded"]
  json-map-bad-value-lax: +I["not decoded"]
  dbz-row-bad-field-lax: +I["not decoded"]
  json-row-bad-field-lax: +I["not decoded"]
  json-row-from-scalar-lax: +I["not decoded"]

A record is one strict JSON object:
  dbz-two-documents: fails
  dbz-empty: fails
  dbz-trailing-garbage: fails
  canal-empty: fails
  canal-trailing-garbage: fails
  json-empty: fails
  jsontree-empty: fails
  jsontree-blank: fails
  json-top-array: fails
  json-top-array-scalar-lax: nothing
  json-top-array-bad-field-lax: nothing
  jsontree-top-array-empty: fails
  jsontree-top-array-null: fails
  jsontree-top-array-null-lax: nothing
  jsontree-top-array-bad-field-lax: nothing
  jsontree-two-documents: fails
  canal-include-table-empty: fails
  dbz-str-raw-newline: fails

A repeated key has its last value, as in Flink's tree parser:
  json-fail-missing-duplicate-key: fails
  json-duplicate-key: +I[42,"rope",3]
  json-duplicate-key-last: +I[41,"rope",9]

Each Canal row is laid over its own entry in `old`:
  canal-update-multi-different-columns: -U[41,"rope",1] +U[41,"rope",3] -U[42,"tent",5] +U[42,"tarp",5]
  canal-update-nested-name-clash: -U[41,{"id":1}] +U[41,{"id":2}]

One bad row fails a Canal message:
  canal-update-old-short-lax: nothing
  canal-insert-null-element-lax: nothing

Tables are chosen in `tables`, not by `database.include` and `table.include`:
  canal-include-db-exact: fails
  canal-include-db-miss: fails
  canal-include-db-regex: fails
  canal-include-db-case: fails
  canal-include-db-case-flag: fails
  canal-include-table-regex: fails
  canal-include-table-prefix-only: fails
  canal-include-table-alternation: fails
  canal-include-table-comma-list: fails
  canal-include-table-qualified: fails
  canal-include-both-hit: fails
  canal-include-both-one-miss: fails
  canal-include-field-absent-lax: fails
  canal-include-hides-ddl: fails

Maxwell and OGG are not read:
  maxwell-insert: fails
  maxwell-update: fails
  maxwell-delete: fails
  ogg-delete: fails

The wrong `format` halts:
  json-reads-dbz-envelope: fails

Options ignore letter case, apply to every format, and are always checked:
  opt-dbz-fail-on-missing: +I[41,"rope",3]
  opt-canal-fail-on-missing: +I[41,"rope",3]
  opt-ts-lowercase: +I[41,"rope",3]
  opt-ts-sql-lowercase: +I[41,"rope",3]
  opt-encode-option-on-source: fails
