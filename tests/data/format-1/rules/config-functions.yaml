# yaml-language-server: $schema=../rules.schema.json

topics:
  shop.public.users:

functions:
  is_staff: shop_filters:is_staff # shop_filters.py, beside this file

tables:
  public.users:
    before-image: full
    where: NOT is_staff(email)
    to: customers
