topics:
  /(shop|plain|mysql)\.[a-z]+\..*/:
    ignore-parse-errors: false
  flat.public.*:
    format: json
    json.fail-on-missing-field: true
  legacy.canal:
    format: canal-json
    canal-json.map-null-key.mode: LITERAL
    canal-json.map-null-key.literal: nothing

functions:
  is_staff: shop_filters:is_staff

defaults:
  debezium.skipped.operations: heartbeat, transaction, ddl
  dead-letter-topic: dead.{topic}
  decimal.handling.mode: precise

tables:
  users:
    column.mask: {email: hash, name: stars, tier: null}
    column.exclude.list: [country]
    dead-letter-topic: restricted.dead-letters
    where: NOT is_staff(email)
  "*.products":
    column.include.list: id, name, price
    columns:
      price: DECIMAL(10,2)
    encode.decimal-as-plain-number: false
  /ORDERS/:
    columns:
      total: DECIMAL(12,2)
      created_at: TIMESTAMP(6)
    routes:
      large: &large
        to: large.{topic}
        where: status = 'PAID' AND total >= 1000
        side-output: rest.{topic}
      rows:
        <<: *large
        to: rows.{topic}
        side-output: other.{topic}
        before-image: key-only
        output.format: json
        encode.ignore-null-fields: true
      changes:
        to: changes.{table}
        ignore-changes: updated_at
        debezium-json.timestamp-format.standard: ISO-8601
        schema-include: false
  page_views:
    skipped.operations: [insert, delete]
  "*":
    skipped.operations: all
