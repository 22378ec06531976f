tables:
  public.orders:
    columns:
      total: DECIMAL(10,2)
    where: total >= 1000
