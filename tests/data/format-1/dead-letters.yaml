topics: [plain.public.orders]
defaults:
  dead-letter-topic: dead-letters
  where: 1 / (id - 2) <> 7
