topics: [shop.public.*]
defaults:
  to: archive.{table}
  skipped.operations: d
