package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"skep/internal/testprogram"
)

// TestSpark needs pyspark and pyarrow. It takes about a minute, so nothing requires it.
func TestSpark(t *testing.T) {
	submit, err := exec.LookPath("spark-submit")
	if err != nil {
		t.Skip("spark-submit is not installed")
	}
	t.Parallel()
	const columns = `n INT, big BIGINT, small DECIMAL(7,2), medium DECIMAL(18,4), wide DECIMAL(38,6), ratio DOUBLE, ok BOOLEAN, note STRING, day DATE, moment TIMESTAMP,
		items ARRAY<INT>, pairs MAP<STRING,INT>, point STRUCT<x:INT,y:STRING>`
	const rows = `SELECT 1 AS n, -9223372036854775807L AS big, CAST('-12345.67' AS DECIMAL(7,2)) AS small, CAST('99999999999999.9999' AS DECIMAL(18,4)) AS medium,
			CAST('-12345678901234567890123456789012.345678' AS DECIMAL(38,6)) AS wide, CAST('1.5e-10' AS DOUBLE) AS ratio, true AS ok, 'Zoë 🐝' AS note, DATE '1000-01-01' AS day,
			TIMESTAMP '1500-03-01 12:30:00.125' AS moment, array(1, 2) AS items, map('é', 1) AS pairs, named_struct('x', 1, 'y', CAST(NULL AS STRING)) AS point
		UNION ALL SELECT 2, 0, NULL, NULL, NULL, NULL, false, '', DATE '2024-02-29', TIMESTAMP '2024-02-29 23:59:59.999', array(3), map('k', 2), named_struct('x', 2, 'y', 'b')
		UNION ALL SELECT 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL`
	w, folder := startWarehouse(t, t.TempDir()), t.TempDir()
	exported := "file://" + folder + "/exported"
	save(t, folder, "rows.sql", rows)
	w.sql("CREATE TABLE t (" + columns + "); INSERT INTO t " + rows + "; INSERT OVERWRITE DIRECTORY '" + exported + "/folder' STORED AS PARQUET SELECT * FROM t;" +
		"CREATE EXTERNAL TABLE p PARTITIONED BY (day) STORED AS PARQUET LOCATION '" + exported + "/partitioned' AS SELECT * FROM t")
	for _, format := range []string{"parquet", "arrow", "arrows"} {
		content, _, _ := outcome(w.command("sql", "-S", "--format", format, "-e", "SELECT * FROM t"))
		save(t, folder, "exported/result."+format, content)
	}
	save(t, folder, "db.script", "CREATE MEMORY TABLE T(N INTEGER,S VARCHAR(9),D DATE)\nINSERT INTO T VALUES(-1,'\\u00e9','1970-01-03')\nINSERT INTO T VALUES(NULL,NULL,NULL)\n")
	w.run("sqoop", "import", "--connect", "jdbc:hsqldb:file:"+folder+"/db", "--table", "T", "--as-avrodatafile")
	w.run("dfs", "-get", "T/part-m-00000.avro", folder+"/exported")

	spark := exec.CommandContext(t.Context(), submit, "--master", "local[1]", "--conf", "spark.driver.host=127.0.0.1", must(filepath.Abs("testdata/spark.py")), folder)
	spark.Dir, spark.Env = folder, append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "TZ=UTC", "LC_ALL=C.UTF-8", "PYSPARK_PYTHON="+filepath.Join(filepath.Dir(submit), "python"))
	if output, want := testprogram.Output(t, spark), "{\"n\": -1, \"s\": \"é\", \"d\": 2}\n{\"n\": null, \"s\": null, \"d\": null}"; !strings.Contains(output, want) {
		t.Errorf("Avro's own reader gave\n%s", output)
	}
	want := w.sql("SELECT * FROM t ORDER BY n")
	for _, stored := range []string{"parquet", "orc", "avro", "textfile", "sequencefile", "jsonfile"} {
		written := must(filepath.Glob(filepath.Join(folder, stored, "*")))
		for _, location := range written {
			if got := w.sql("CREATE EXTERNAL TABLE e (" + columns + ") STORED AS " + stored + " LOCATION 'file://" + location + "'; SELECT * FROM e ORDER BY n; DROP TABLE e"); got != want {
				t.Errorf("%s: got\n%s\nwant\n%s", location, got, want)
			}
		}
		if written == nil {
			t.Errorf("Spark wrote no %s", stored)
		}
	}
}
