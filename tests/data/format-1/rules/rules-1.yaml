topics:
  shop.public.*:
  legacy.canal:
    format: canal-json

defaults:
  dead-letter-topic: sieve.dead-letters

tables:
  public.users:
    skipped.operations: u,d
  public.orders:
    before-image: full
    routes:
      archive:
        to: archive.orders
        skipped.operations: d
      large:
        to: orders.large
        where: status = 'PAID' AND total >= 1000
