#!/usr/bin/env python3
"""Daily sales per product, as a streaming job. `sales.py map` is the mapper, and `sales.py sum` the combiner and the reducer."""
import csv
import sys
from decimal import Decimal
from itertools import groupby


def map_sales():
    for invoice, product, _, quantity, date, price, *_ in csv.reader(sys.stdin):
        if invoice == "InvoiceNo":
            print("reporter:counter:sales,headers,1", file=sys.stderr)
        else:
            print(f"{date[:10]}\t{product}\t{int(quantity) * Decimal(price)}")


def sum_sales():
    records = (line.rstrip("\n").rsplit("\t", 1) for line in sys.stdin)
    for key, group in groupby(records, key=lambda record: record[0]):
        print(f"{key}\t{sum(Decimal(amount) for _, amount in group)}")


if __name__ == "__main__":
    {"map": map_sales, "sum": sum_sales}[sys.argv[1]]()
