version: 1
domain: domain.yaml
description: A library's database.
state: |
  CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT, on_loan INTEGER);
  INSERT INTO books VALUES (1, 'Middlemarch', 0), (2, 'Moby-Dick', 1);
suggestions:
  - SELECT * FROM books;
  - SELECT * FROM books;
  - UPDATE books SET on_loan = 1 WHERE id = 1;
  - SELECT * FROM books;
