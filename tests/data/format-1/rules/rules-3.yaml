functions:
  is_staff: shop_filters:is_staff
tables:
  public.users:
    where: NOT is_staff(email)
