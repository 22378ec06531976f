# cdc-sieve test config/rules.yaml config/rules.tests.yaml

- name: a sign-up passes
  topic: shop.public.users
  input:
    key: {id: 1}
    value: {op: c, after: {id: 1, name: Ada}}
  expect:
    - topic: filtered.shop.public.users
      value: {op: c, after: {id: 1, name: Ada}}

- name: a changed profile does not
  topic: shop.public.users
  input:
    key: {id: 1}
    value: {op: u, before: {id: 1, name: Ada}, after: {id: 1, name: Ada L.}}
  expect: []

- name: a purged order stays in the archive
  topic: shop.public.orders
  input:
    - key: {id: 7}
      value: {op: d, before: {id: 7}}
    - key: {id: 7}
      value: null
  expect: []

- name: a broken record is not passed over
  topic: shop.public.orders
  input:
    value: '{"op": "d", "befo'
  halts: not valid JSON
