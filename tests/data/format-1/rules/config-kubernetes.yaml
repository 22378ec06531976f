topics:
  shop.public.*:
tables:
  public.orders:
    skipped.operations: d
