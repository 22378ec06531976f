topics: [shop.public.users]
defaults:
  to: feeds.signups
  skipped.operations: r,u,d
