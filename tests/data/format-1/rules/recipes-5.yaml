topics: [shop.public.*]
defaults:
  to: warehouse.{table}
  skipped.operations: heartbeat, transaction, ddl, m
tables:
  public.orders:
    ignore-changes: updated_at
    where: status <> 'DRAFT'
