topics:
  shop.public.*:

tables:
  public.users:
    skipped.operations: u,d
  public.orders:
    skipped.operations: d
