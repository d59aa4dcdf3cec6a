"""Uses a server through psycopg, psycopg2 and SQLAlchemy, and prints what they find."""

import datetime
import decimal

import psycopg
import psycopg2
import sqlalchemy

with psycopg.connect() as conn:
    arguments = [[1, 2], decimal.Decimal("0.3"), datetime.date(2020, 1, 1)]
    for binary in (False, True):
        print(*conn.execute("SELECT id, amount, day FROM sales WHERE id = ANY(%s) AND amount > %s AND day > %s", arguments, binary=binary).fetchone())
    with conn.cursor().copy("COPY sales (id, note) FROM STDIN") as copy:
        copy.write_row((101, "a\tb"))
    conn.cursor().executemany("INSERT INTO sales (id, note) VALUES (%s, %s)", [(102, "c"), (103, None)])
    with conn.cursor("named") as cursor:
        cursor.execute("SELECT note FROM sales WHERE id > %s ORDER BY id", [100])
        print(cursor.fetchmany(2), cursor.fetchall())
    conn.rollback()

with psycopg2.connect("") as conn, conn.cursor() as cursor:
    cursor.execute("SELECT count(*), %s FROM sales", ["it's a \\"])
    print(*cursor.fetchone())

inspector = sqlalchemy.inspect(sqlalchemy.create_engine("postgresql+psycopg2://"))
print(inspector.get_table_names(), [f"{c['name']} {c['type']}" for c in inspector.get_columns("sales")])
