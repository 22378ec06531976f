-- The sample shop. It exists before the connector does, so these rows arrive as the snapshot.
CREATE TABLE users (
  id serial PRIMARY KEY,
  email text NOT NULL,
  tier text NOT NULL DEFAULT 'basic',
  updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE products (
  id serial PRIMARY KEY,
  name text NOT NULL,
  price numeric(10, 2) NOT NULL,
  updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE orders (
  id serial PRIMARY KEY,
  user_id int NOT NULL,
  status text NOT NULL DEFAULT 'NEW',
  total numeric(10, 2) NOT NULL,
  updated_at timestamptz NOT NULL DEFAULT now()
);

-- Without this, PostgreSQL sends only the key of a row's old version.
ALTER TABLE users REPLICA IDENTITY FULL;
ALTER TABLE products REPLICA IDENTITY FULL;
ALTER TABLE orders REPLICA IDENTITY FULL;

INSERT INTO users (email) SELECT 'user' || n || '@example.com' FROM generate_series(1, 10) n;
INSERT INTO products (name, price) SELECT 'Product ' || n, n * 9.95 FROM generate_series(1, 10) n;
INSERT INTO orders (user_id, total) SELECT n, n * 149.5 FROM generate_series(1, 10) n;
