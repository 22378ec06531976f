-- One round of traffic. Each table gets an insert, an update and a delete, so none of them grows.
INSERT INTO users (email) SELECT 'user' || max(id) + 1 || '@example.com' FROM users;
UPDATE users SET tier = 'gold', updated_at = now() WHERE id = (SELECT max(id) - 3 FROM users);
DELETE FROM users WHERE id = (SELECT min(id) FROM users);

INSERT INTO products (name, price) SELECT 'Product ' || max(id) + 1, 5 + random() * 95 FROM products;
UPDATE products SET price = price * 0.9, updated_at = now()
  WHERE id = (SELECT max(id) - 3 FROM products);
DELETE FROM products WHERE id = (SELECT min(id) FROM products);

INSERT INTO orders (user_id, total) SELECT max(id), 10 + random() * 1990 FROM users;
UPDATE orders SET status = 'PAID', updated_at = now() WHERE id = (SELECT max(id) - 3 FROM orders);
DELETE FROM orders WHERE id = (SELECT min(id) FROM orders);
