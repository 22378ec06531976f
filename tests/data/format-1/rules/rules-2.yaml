defaults:
  column.exclude.list: password_hash
tables:
  public.users:
    column.mask:
      email: hash
      phone: null
    dead-letter-topic: restricted.dead-letters
