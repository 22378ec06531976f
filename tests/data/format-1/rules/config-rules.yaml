# yaml-language-server: $schema=rules.schema.json

topics:
  shop.public.*:

tables:
  public.users: # new sign-ups only
    skipped.operations: u,d
  public.products: # updates only
    skipped.operations: c,d
  public.orders: # an archive that ignores purges
    skipped.operations: d
