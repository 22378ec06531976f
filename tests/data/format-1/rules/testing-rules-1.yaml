tables:
  orders:
    before-image: full
    where: status = 'PAID'
