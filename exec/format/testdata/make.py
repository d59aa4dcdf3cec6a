"""Writes the files that the tests read, with other programs' writers. It needs pyspark, pyarrow, fastavro and cramjam.

Row i of every file is row(i); format_test.go has the same formulas.
"""
import datetime as dt, decimal, glob, shutil, tempfile
import fastavro, pyarrow as pa, pyarrow.orc
from pyspark.sql import SparkSession

ROWS = 2500
decimal.getcontext().prec = 50


def row(i):
    values = dict(
        flag=i % 3 == 0, tiny=i % 7 - 3, rising=3 * i + i // 50, spiky=10**12 + i if i % 97 == 0 else i * 37 % 101 - 50, half=i / 2,
        word="né " + "abc"[i % 3], unique=f"k{i}", wide=decimal.Decimal((i - 9) * 10**25 + i).scaleb(-4),
        day=dt.date(1500, 3, 1) + dt.timedelta(days=i * 90), moment=dt.datetime(1969, 12, 31, 20, 0, 3) + dt.timedelta(seconds=i * 7, microseconds=i % 4 * 250000),
        items=[None if k == 1 else k for k in range(i % 4)], pairs={"k": i % 5}, point={"x": i % 9, "y": None if i % 2 else "y"})
    return {name: None if i % 11 == position else value for position, (name, value) in enumerate(values.items())}


rows = [row(i) for i in range(ROWS)]
DDL = ("flag boolean, tiny tinyint, rising int, spiky bigint, half double, word string, unique string, wide decimal(38,4), day date, "
       "moment timestamp, items array<int>, pairs map<string,int>, point struct<x:int,y:string>")

arrow = pa.schema(dict(
    flag=pa.bool_(), tiny=pa.int8(), rising=pa.int32(), spiky=pa.int64(), half=pa.float64(), word=pa.string(), unique=pa.string(),
    wide=pa.decimal128(38, 4), day=pa.date32(), moment=pa.timestamp("us"), items=pa.list_(pa.int32()), pairs=pa.map_(pa.string(), pa.int32()),
    point=pa.struct(dict(x=pa.int32(), y=pa.string()))))
table = pa.Table.from_pylist(rows, arrow)
pa.orc.write_table(table, "arrow_v11_zlib.orc", file_version="0.11", compression="zlib", dictionary_key_size_threshold=0.5)
pa.orc.write_table(table, "arrow_stripes_zstd.orc", compression="zstd", stripe_size=1, batch_size=1000)
pa.orc.write_table(table.slice(0, 40), "small_plain.orc", dictionary_key_size_threshold=0.5)
pa.orc.write_table(table.slice(0, 300), "small_lz4.orc", compression="lz4")

avro = dict(
    flag="boolean", tiny="int", rising="int", spiky="long", half="double", word="string", unique="string",
    wide=dict(type="bytes", logicalType="decimal", precision=38, scale=4), day=dict(type="int", logicalType="date"),
    moment=dict(type="long", logicalType="local-timestamp-micros"), items=dict(type="array", items=["int", "null"]), pairs=dict(type="map", values="int"),
    point=dict(type="record", name="point", fields=[dict(name="x", type="int"), dict(name="y", type=["null", "string"])]))
schema = dict(type="record", name="row", fields=[dict(name=name, type=["null", kind]) for name, kind in avro.items()])
for name, codec, count in [("blocks_deflate", "deflate", ROWS), ("small_snappy", "snappy", 100), ("small_plain", "null", 40)]:
    with open(name + ".avro", "wb") as file:
        fastavro.writer(file, schema, rows[:count], codec=codec, sync_interval=30000)

spark = SparkSession.builder.master("local[1]").config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1") \
    .config("spark.ui.enabled", "false").config("spark.sql.session.timeZone", "UTC").getOrCreate()


def keep(name, write):
    with tempfile.TemporaryDirectory() as folder:
        write(folder + "/out")
        shutil.copy(glob.glob(folder + "/out/part-*")[0], name)


frame = spark.createDataFrame([tuple(r.values()) for r in rows], DDL).coalesce(1)
keep("spark_snappy.orc", lambda path: frame.write.option("compression", "snappy").orc(path))
lines = spark.sparkContext.parallelize([(0, f"{i}\x01né {i}") for i in range(200)], 1)
keep("plain.seq", lines.saveAsSequenceFile)
for name, kind, codec in [("record_zlib", "RECORD", "Default"), ("block_snappy", "BLOCK", "Snappy")]:
    keep(name + ".seq", lambda path: lines.saveAsHadoopFile(path, "org.apache.hadoop.mapred.SequenceFileOutputFormat", conf={
        "mapreduce.output.fileoutputformat.compress": "true", "mapreduce.output.fileoutputformat.compress.type": kind,
        "mapreduce.output.fileoutputformat.compress.codec": f"org.apache.hadoop.io.compress.{codec}Codec"}))
