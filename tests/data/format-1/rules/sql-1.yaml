tables:
  public.orders:
    where: status IN ('PAID', 'SHIPPED') AND total >= 1000 AND address.country <> 'US'
