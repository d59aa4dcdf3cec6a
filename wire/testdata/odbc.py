"""Uses a server through psqlODBC, and prints what it finds."""

import os

import pyodbc

conn = pyodbc.connect("Driver={{PostgreSQL Unicode}};Server={PGHOST};Port={PGPORT};Database=skep;Uid=skep;Pwd={PGPASSWORD}".format(**os.environ))
cursor = conn.cursor()
for table in cursor.tables(schema="public").fetchall():
    print(table.table_schem, table.table_name, table.table_type)
for column in cursor.columns("sales", schema="public").fetchall():
    print(column.column_name, column.type_name, column.column_size, column.nullable)
print(*cursor.execute("SELECT * FROM sales WHERE id = ?", 2).fetchone())
cursor.execute("INSERT INTO sales (id, note) VALUES (?, ?)", 101, "é")
print(*cursor.execute("SELECT count(*), max(note) FROM sales").fetchone())
conn.rollback()
