topics: [shop.public.*]
tables:
  public.users:
    to: analytics.users
    column.include.list: id, email, name
    column.mask: {email: hash, name: stars}
  "*":
    skipped.operations: all
