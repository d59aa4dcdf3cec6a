#!/usr/bin/env python3
"""Counts the URLs in access logs. `urls.py map` is the mapper, and `urls.py sum` the combiner and the reducer."""
import re
import sys
from itertools import groupby

REQUEST = re.compile(rb'"[A-Z]+ ([^\s?"]+)')


def map_urls():
    for line in sys.stdin.buffer:
        if request := REQUEST.search(line):
            sys.stdout.buffer.write(request[1] + b"\t1\n")
        else:
            print("reporter:counter:logs,malformed lines,1", file=sys.stderr)


def sum_counts():
    records = (line.split(b"\t") for line in sys.stdin.buffer)
    for url, group in groupby(records, key=lambda record: record[0]):
        sys.stdout.buffer.write(b"%s\t%d\n" % (url, sum(int(count) for _, count in group)))


if __name__ == "__main__":
    {"map": map_urls, "sum": sum_counts}[sys.argv[1]]()
