package engine

import (
	"path/filepath"
	"strings"
	"testing"

	"skep/internal/auth"
)

// The files are some of those that cmd/skep/testdata/spark.py has Spark and Hive 2.3 write.
func TestDaysThatWereCountedInTheJulianCalendar(t *testing.T) {
	s := connect(t, newEngine(t), auth.Administrator, nil)
	for _, name := range []string{"hive.parquet", "hive.avro", "spark_int96.parquet", "spark_micros.parquet"} {
		source := "read_" + filepath.Ext(name)[1:] + "('file://" + must(filepath.Abs("testdata/julian/"+name)) + "')"
		s.expect("SELECT day, moment::timestamp FROM "+source+" WHERE n < 3 ORDER BY n", "1000-01-01\t1500-03-01 12:30:00.125\n2024-02-29\t2024-02-29 23:59:59.999")
		// Statistics must not rule the row out.
		s.expect("SELECT n FROM "+source+" WHERE day < DATE '1000-01-02'", "1")
	}
}

func TestCachedORCGivesTheSameRows(t *testing.T) {
	e := newEngine(t)
	cached, uncached := connect(t, e, auth.Administrator, nil), connect(t, e, auth.Administrator, noCache)
	for _, name := range []string{"arrow_stripes_zstd.orc", "spark_snappy.orc", "arrow_v11_zlib.orc"} {
		source := " FROM read_orc('file://" + must(filepath.Abs("../exec/format/testdata/"+name)) + "')"
		for _, query := range []string{
			"SELECT word, count(*), sum(tiny)" + source + " WHERE word <> 'né b' OR word IS NULL GROUP BY 1 ORDER BY 1",
			"SELECT *" + source + ` WHERE rising > 100 OR rising IS NULL ORDER BY "unique", rising`,
			"SELECT count(*)" + source + ` WHERE "unique" LIKE '%12%'`,
		} {
			want := uncached.run(query)
			cached.expect(query, want)
			cached.expect(query, want)
		}
		// Of 2,500 rows, every eleventh from the sixth is NULL.
		cached.expect("SELECT count(*), count(word), count(DISTINCT word)"+source, "2500\t2273\t3")
	}
}

func TestEstimatesOfExternalTablesComeFromTheirFooters(t *testing.T) {
	s := connect(t, newEngine(t), auth.Administrator, nil)
	s.run(`CREATE EXTERNAL TABLE e (n INT, flag STRING, name STRING) STORED AS PARQUET LOCATION '/e';
		INSERT INTO e SELECT n, 'f' || n % 4, 'n' || n FROM generate_series(1, 8000) g(n)`)
	for condition, want := range map[string]string{"true": "8000", "flag = 'f1'": "2000", "n = 5": "1", "name = 'n5'": "80"} {
		for _, source := range []string{"e", "read_parquet('/e')"} {
			if plan := s.run("EXPLAIN SELECT n FROM " + source + " WHERE " + condition); !strings.Contains(plan, "about "+want+" row") {
				t.Errorf("%s is expected to hold of %s rows of %s:\n%s", condition, want, source, plan)
			}
		}
	}
}
