"""Writes one table in each of Spark's and Hive's formats, and checks that what Skep has exported holds the same rows."""
import glob, os, sys
import pyarrow.ipc
from pyspark.sql import SparkSession

folder = sys.argv[1]
os.chdir(folder)
spark = SparkSession.builder.config(map={
    "spark.ui.enabled": "false", "spark.sql.session.timeZone": "UTC", "spark.sql.shuffle.partitions": "1",
    "spark.sql.hive.convertMetastoreParquet": "false", "spark.sql.hive.convertMetastoreOrc": "false",
}).enableHiveSupport().getOrCreate()
rows = spark.sql(open("rows.sql").read()).coalesce(1).cache()
rows.createOrReplaceTempView("rows")

for name, (calendar, stamps, legacy) in {
    "int96": ("CORRECTED", "INT96", False), "micros": ("CORRECTED", "TIMESTAMP_MICROS", False),
    "julian_int96": ("LEGACY", "INT96", True), "julian_micros": ("LEGACY", "TIMESTAMP_MICROS", False),
}.items():
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", calendar)
    spark.conf.set("spark.sql.parquet.int96RebaseModeInWrite", calendar)
    spark.conf.set("spark.sql.parquet.outputTimestampType", stamps)
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
    rows.write.parquet("parquet/" + name)
rows.write.orc("orc/spark")
rows.write.json("jsonfile/spark", timestampFormat="yyyy-MM-dd HH:mm:ss.SSSSSS")
# These go through the writers of Hive 2.3, which Spark carries.
for stored in ["parquet", "orc", "avro", "textfile", "sequencefile"]:
    spark.sql(f"CREATE TABLE as_{stored} STORED AS {stored} LOCATION '{folder}/{stored}/hive' AS SELECT * FROM rows")


def check(name, frame, columns):
    cells = lambda f: sorted(map(str, f.selectExpr(*[f"cast({c} AS string)" for c in columns]).collect()))
    if cells(frame) != cells(rows):
        sys.exit(f"{name} has {cells(frame)}, and not {cells(rows)}")


check("the folder", spark.read.parquet("exported/folder"), rows.columns)
check("the partitions", spark.read.parquet("exported/partitioned"), rows.columns)
check("the Parquet result", spark.read.parquet("exported/result.parquet"), rows.columns)
for name, reader in {"arrow": pyarrow.ipc.open_file, "arrows": pyarrow.ipc.open_stream}.items():
    check(name, spark.createDataFrame(reader("exported/result." + name).read_all()), rows.columns)

java = spark.sparkContext._jvm
records = java.org.apache.avro.file.DataFileReader(java.java.io.File(glob.glob("exported/*.avro")[0]), java.org.apache.avro.generic.GenericDatumReader())
while records.hasNext():
    print(records.next().toString())
