tables:
  public.orders:
    columns:                    # only needed where events carry no schema
      total: DECIMAL(12,2)
      created_at: TIMESTAMP(6)
    timestamp-format.standard: SQL
    encode.decimal-as-plain-number: true
