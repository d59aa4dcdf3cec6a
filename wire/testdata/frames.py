"""Reads a table into pandas, writes a frame, and prints whether it comes back the same."""

import pandas
import sqlalchemy

engine = sqlalchemy.create_engine("postgresql+psycopg2://")
with engine.begin() as conn:
    conn.exec_driver_sql("CREATE SCHEMA IF NOT EXISTS other")
print([[row.id, row.amount] for row in pandas.read_sql("SELECT id, amount FROM sales ORDER BY id LIMIT 2", engine).itertuples()])
frame = pandas.DataFrame({"n": [1, 2], "x": [0.5, None], "Text": ["é", None], "at": pandas.to_datetime(["2020-01-02 03:04:05", None]), "flag": [True, False]})
for _ in range(2):
    frame.to_sql("frame", engine, schema="other", index=False, if_exists="replace")
print(pandas.read_sql_table("frame", engine, schema="other").sort_values("n", ignore_index=True).equals(frame))
