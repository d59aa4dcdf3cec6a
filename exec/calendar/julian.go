package calendar

// TimestampFromJulian is FromJulian for a timestamp.
func TimestampFromJulian(micros int64) int64 { return FromJulian(DateOf(micros))*Day + TimeOf(micros) }

// SparkCountedJulian tells, from the properties of a Parquet or Avro file, whether Spark wrote it in the Julian calendar:
// its dates and timestamps, and its INT96 timestamps, which changed one release later.
func SparkCountedJulian(properties map[string]string) (dates, int96 bool) {
	has := func(key string) bool {
		_, found := properties["org.apache.spark."+key]
		return found
	}
	if !has("version") {
		// Early releases of Spark 2 left their version out.
		return has("sql.parquet.row.metadata"), has("sql.parquet.row.metadata")
	}
	version := properties["org.apache.spark.version"] + "   "
	early := version[1] == '.'
	return early && version < "3" || has("legacyDateTime"), early && version < "3.1." || has("legacyINT96")
}
