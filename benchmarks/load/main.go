// Command load times `skep load` of TPC-H's lineitem as CSV and as JSON lines beside DuckDB, and Skep's scans of it as
// ORC beside Parquet. It checks every answer against DuckDB's over the original.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"skep/benchmarks/internal/rig"
)

// everything reads every column.
const everything = `SELECT count(*), sum(l_orderkey), sum(l_partkey), sum(l_suppkey), sum(l_linenumber), sum(l_quantity), sum(l_extendedprice),
	sum(l_discount), sum(l_tax), max(l_returnflag), max(l_linestatus), min(l_shipdate), max(l_commitdate), max(l_receiptdate), max(l_shipinstruct),
	max(l_shipmode), max(l_comment) FROM $T`

var scans = [][2]string{
	{"every column", everything},
	{"q01", `SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)),
		sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), count(*) FROM $T WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2`},
	{"q06", `SELECT sum(l_extendedprice * l_discount) FROM $T
		WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01' AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24`},
}

// writeORC uses the codec of DuckDB's Parquet, and dictionaries where Hive would.
const writeORC = `import sys, pyarrow.orc, pyarrow.parquet
pyarrow.orc.write_table(pyarrow.parquet.read_table(sys.argv[1]), sys.argv[2], compression="snappy", compression_block_size=256 << 10,
    stripe_size=32 << 20, dictionary_key_size_threshold=0.5)`

type benchmark struct {
	server      *rig.Skep
	skep        *rig.Conn
	duckdb      rig.DuckDB
	dir, source string
	python      string
	runs        int
}

func main() {
	log.SetFlags(0)
	var b benchmark
	flag.StringVar(&b.source, "lineitem", "data/tpch-1/lineitem.parquet", "the table, which the benchmark tpc generates")
	flag.StringVar(&b.python, "python", "python3", "a Python with pyarrow, which writes the ORC file")
	flag.IntVar(&b.runs, "runs", 3, "how often to time each")
	only := flag.String("only", "csv json orc", "the formats to time")
	binary := flag.String("skep", "", "a Skep binary (default: build one)")
	flag.Parse()
	for format := range strings.FieldsSeq(*only) {
		// A load must do with little memory, and the scans need a cache that holds both files.
		memory := map[bool]string{false: "512MiB", true: "4GiB"}[format == "orc"]
		err := rig.WithServer(*binary, func(server *rig.Skep, dir string) error {
			b.server, b.dir = server, dir
			return b.run(format)
		}, "--memory", memory)
		if err != nil {
			log.Fatal(err)
		}
	}
}

func (b *benchmark) run(format string) (err error) {
	if b.source, err = filepath.Abs(b.source); err != nil {
		return err
	}
	if b.duckdb, err = rig.OpenDuckDB(b.dir + "/duck.db"); err != nil {
		return err
	}
	defer b.duckdb.Close()
	if b.skep, err = b.server.Connect(); err != nil {
		return err
	}
	if format == "orc" {
		return b.scanORC()
	}
	return b.load(format)
}

// checker compares an answer with DuckDB's over the original file.
func (b *benchmark) checker(query string) (func([][]string) error, error) {
	want, err := b.duckdb.Query(strings.ReplaceAll(query, "$T", "read_parquet('"+b.source+"')"))
	return func(rows [][]string) error { return rig.SameRowsInAnyOrder(rows, want) }, err
}

// loadFile shows what the command prints only if it fails.
func loadFile(server *rig.Skep, table, file string) error {
	command := server.Command("load", "--table", table, file)
	command.Stderr = nil
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// load gives each engine's best time to find the types, make a table and store it durably.
func (b *benchmark) load(format string) error {
	file := b.dir + "/lineitem." + format
	defer os.Remove(file)
	check, err := b.checker(everything)
	if err = errors.Join(err, rig.Run(b.duckdb, "COPY (FROM '"+b.source+"') TO '"+file+"' (FORMAT "+format+")")); err != nil {
		return err
	}
	ours, theirs := math.Inf(1), math.Inf(1)
	for range b.runs {
		started := time.Now()
		if err := loadFile(b.server, "lineitem", file); err != nil {
			return err
		}
		between := time.Now()
		err := rig.Run(b.duckdb, "CREATE TABLE lineitem AS FROM read_"+format+"('"+file+"')", "CHECKPOINT")
		ours, theirs = min(ours, between.Sub(started).Seconds()), min(theirs, time.Since(between).Seconds())
		rows, unread := b.skep.Query("SET column_cache = off; " + strings.ReplaceAll(everything, "$T", "lineitem"))
		if err := errors.Join(err, unread, check(rows), rig.Run(b.skep, "DROP TABLE lineitem PURGE"), rig.Run(b.duckdb, "DROP TABLE lineitem")); err != nil {
			return err
		}
	}
	fmt.Printf("load %-5s skep %.2f s, duckdb %.2f s: %.2fx as fast\n", format, ours, theirs, theirs/ours)
	return nil
}

func (b *benchmark) scanORC() error {
	file := b.dir + "/lineitem.orc"
	if output, err := exec.Command(b.python, "-c", writeORC, b.source, file).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot write ORC: %w: %s", err, output)
	}
	fmt.Printf("%-28s%10s%10s%8s\n", "ms", "orc", "parquet", "ratio")
	for _, cache := range []string{"off", "on"} {
		for _, scan := range scans {
			check, err := b.checker(scan[1])
			err = errors.Join(err, rig.Run(b.skep, "SET column_cache = "+cache))
			orc, orcErr := rig.MedianTime(b.skep, strings.ReplaceAll(scan[1], "$T", "read_orc('file://"+file+"')"), b.runs, check)
			parquet, parquetErr := rig.MedianTime(b.skep, strings.ReplaceAll(scan[1], "$T", "read_parquet('file://"+b.source+"')"), b.runs, check)
			if err := errors.Join(err, orcErr, parquetErr); err != nil {
				return fmt.Errorf("%s: %w", scan[0], err)
			}
			fmt.Printf("%-28s%10.1f%10.1f%7.2fx\n", scan[0]+", cache "+cache, orc, parquet, orc/parquet)
		}
	}
	return nil
}
