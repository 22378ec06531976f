topics: [shop.public.orders]
tables:
  public.orders:
    before-image: full
    routes:
      first: {to: tenant.1.orders, where: user_id = 1}
      second: {to: tenant.2.orders, where: user_id = 2}
