// Command etl times a day's work of a retailer on Skep and on DuckDB: loading CSV files into a partitioned table, copying
// it, merging corrections into it, and queries over its many small partitions. It checks that both give the same rows.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"
	"time"

	"skep/benchmarks/internal/rig"
)

// A step is one statement for each engine, in which $DIR is a scratch folder. Without duckdb, skep serves both.
type step struct {
	name, skep, duckdb string
	// then is not timed. It makes DuckDB's files readable as a table.
	then string
}

const makeFiles = `COPY (
	SELECT i AS id, 'P' || hash(i, 1) % 4000 AS code, 'A fine product, number ' || hash(i, 1) % 4000 AS description,
		1 + hash(i, 2) % 20 AS quantity, CAST((1 + hash(i, 3) % 5000) / 100 AS DECIMAL(10,2)) AS price,
		hash(i // 20, 4) % 5000 AS customer, 'Country ' || hash(i // 20, 4) % 5000 % 38 AS country,
		CAST(DATE '2024-01-01' + CAST(i * 365 // $ROWS AS INT) AS VARCHAR) AS dt
	FROM range($ROWS) t(i)
) TO '$DIR/csv' (FORMAT csv, PARTITION_BY dt, WRITE_PARTITION_COLUMNS, HEADER)`

const cleaned = `SELECT CAST(id AS BIGINT) AS id, code, description, CAST(quantity AS INT) AS quantity,
	CAST(price AS DECIMAL(10,2)) AS price, CAST(customer AS INT) AS customer, country, dt FROM raw`

const corrections = "(SELECT id, quantity + 1 AS quantity FROM sales WHERE id % 50 = 0) c"

var writes = []step{
	{
		"CSV to a partitioned table", "CREATE TABLE sales PARTITIONED BY (dt) AS " + cleaned,
		"COPY (" + cleaned + ") TO '$DIR/sales' (FORMAT parquet, PARTITION_BY dt)",
		"CREATE VIEW sales AS FROM read_parquet('$DIR/sales/*/*.parquet', hive_types = {dt: VARCHAR})",
	},
	{"CREATE TABLE AS", "CREATE TABLE copied AS SELECT * FROM sales", "COPY sales TO '$DIR/copied.parquet'", ""},
	{
		"MERGE", "MERGE INTO copied t USING " + corrections + " ON t.id = c.id WHEN MATCHED THEN UPDATE SET quantity = c.quantity",
		"COPY (SELECT t.* REPLACE (coalesce(c.quantity, t.quantity) AS quantity) FROM '$DIR/copied.parquet' t LEFT JOIN " + corrections +
			" ON t.id = c.id) TO '$DIR/merged.parquet'",
		"CREATE VIEW copied AS FROM '$DIR/merged.parquet'",
	},
}

var queries = []step{
	{name: "totals after MERGE", skep: "SELECT count(*), sum(quantity), sum(price), count(DISTINCT dt) FROM copied"},
	{name: "one day", skep: "SELECT code, sum(quantity * price) AS net FROM sales WHERE dt = '2024-06-01' GROUP BY code ORDER BY net DESC, code LIMIT 10"},
	{name: "by month", skep: "SELECT substr(dt, 1, 7), sum(quantity * price), count(DISTINCT customer) FROM sales GROUP BY 1"},
	{name: "rollup", skep: "SELECT country, substr(dt, 1, 7) AS month, sum(quantity) FROM sales GROUP BY ROLLUP (country, substr(dt, 1, 7))"},
	{name: "moving total", skep: "SELECT dt, sum(sum(quantity)) OVER (ORDER BY dt ROWS 6 PRECEDING) FROM sales GROUP BY dt"},
	{name: "first purchases", skep: `SELECT dt, count(*) FROM (SELECT dt, row_number() OVER (PARTITION BY customer ORDER BY id) AS n FROM sales) t
		WHERE n = 1 GROUP BY dt`},
	{name: "medians", skep: "SELECT country, median(CAST(price AS DOUBLE PRECISION)) FROM sales GROUP BY country"},
	{name: "pattern", skep: "SELECT count(*) FROM sales WHERE upper(description) LIKE '%NUMBER 12%'"},
	{name: "pairs", skep: `SELECT count(*) FROM sales a JOIN sales b ON a.customer = b.customer AND a.dt = b.dt AND a.code < b.code
		WHERE a.country = 'Country 7'`},
}

func main() {
	log.SetFlags(0)
	rows := flag.Int("rows", 1_000_000, "sales lines, over 365 daily files")
	binary := flag.String("skep", "", "a Skep binary (default: build one)")
	flag.Parse()
	if err := rig.WithServer(*binary, func(server *rig.Skep, dir string) error { return run(server, dir, *rows) }); err != nil {
		log.Fatal(err)
	}
}

func run(server *rig.Skep, dir string, rows int) error {
	fill := strings.NewReplacer("$DIR", dir, "$ROWS", fmt.Sprint(rows)).Replace
	duckdb, err := rig.OpenDuckDB("")
	if err != nil {
		return err
	}
	if err := rig.Run(duckdb, fill(makeFiles), fill("CREATE VIEW raw AS FROM read_csv('$DIR/csv/*/*.csv', all_varchar = true, hive_partitioning = false)")); err != nil {
		return err
	}
	skep, err := server.Connect(`CREATE TABLE raw (id STRING, code STRING, description STRING, quantity STRING, price STRING, customer STRING,
		country STRING, dt STRING) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde' TBLPROPERTIES ('skip.header.line.count' = '1')`,
		fill("LOAD DATA LOCAL INPATH '$DIR/csv/*/*.csv' INTO TABLE raw"))
	if err != nil {
		return err
	}
	fmt.Printf("%-28s%10s%10s%8s\n", "ms", "skep", "duckdb", "ratio")
	report := func(name string, ours, theirs float64) float64 {
		fmt.Printf("%-28s%10.1f%10.1f%7.2fx\n", name, ours, theirs, theirs/ours)
		return theirs / ours
	}
	for _, write := range writes {
		started := time.Now()
		skepErr := rig.Run(skep, write.skep)
		between := time.Now()
		duckdbErr := rig.Run(duckdb, fill(write.duckdb))
		report(write.name, rig.Milliseconds(between.Sub(started)), rig.Milliseconds(time.Since(between)))
		if err := errors.Join(skepErr, duckdbErr, rig.Run(duckdb, fill("SELECT 1; "+write.then))); err != nil {
			return err
		}
	}
	var ratios []float64
	for _, query := range queries {
		var want [][]string
		theirs, duckdbErr := rig.MedianTime(duckdb, query.skep, 5, func(rows [][]string) error { want = rows; return nil })
		ours, err := rig.MedianTime(skep, query.skep, 5, func(rows [][]string) error { return rig.SameRowsInAnyOrder(rows, want) })
		if err := errors.Join(duckdbErr, err); err != nil {
			return fmt.Errorf("%s: %w", query.name, err)
		}
		ratios = append(ratios, report(query.name, ours, theirs))
	}
	fmt.Printf("over the queries, skep is %.2fx as fast\n", rig.GeometricMean(ratios))
	return nil
}
