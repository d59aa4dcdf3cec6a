package main

import (
	"bufio"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"skep/internal/testprogram"
)

type sqoopTest struct {
	warehouse
	db testprogram.Database
}

func (s sqoopTest) args(tool string, args ...string) []string {
	return slices.Concat([]string{"sqoop", tool, "--connect", s.db.URL, "--username", "ann", "--password", testprogram.Password}, args)
}

func (s sqoopTest) sqoop(tool string, args ...string) string {
	s.t.Helper()
	return s.run(s.args(tool, args...)...)
}

func (s sqoopTest) refuses(text, tool string, args ...string) {
	s.t.Helper()
	s.says(1, text, s.args(tool, args...)...)
}

// roundTrips takes the table items out in each format and puts it back, and has the database compare.
func (s sqoopTest) roundTrips(everything string) {
	want := s.db.SQL(strings.ReplaceAll(everything, "$T", "items"))
	quoted := []string{"--optionally-enclosed-by", `"`, "--null-string", `\\N`, "--null-non-string", `\\N`}
	for name, options := range map[string][]string{
		"quoted": quoted, "escaped": {"--escaped-by", `\\`, "--fields-terminated-by", `\t`, "--null-string", `\\N`, "-z"}, "parquet": {"--as-parquetfile"}, "avro": {"--as-avrodatafile"},
	} {
		s.sqoop("import", append([]string{"--table", "items", "--target-dir", name}, options...)...)
		s.db.SQL("DELETE FROM back")
		s.sqoop("export", append([]string{"--table", "back", "--export-dir", name}, options...)...)
		if got := s.db.SQL(strings.ReplaceAll(everything, "$T", "back")); got != want {
			s.t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
	s.db.SQL("DELETE FROM back")
	s.sqoop("export", "--table", "back", "--hcatalog-table", "items", "-m", "1")
	same(s.t, s.db.SQL(strings.ReplaceAll(everything, "$T", "back")), want)
	s.refuses("holds the delimiter", "import", "--table", "items")
	s.refuses("already exists", "import", "--table", "items", "--target-dir", "quoted")
}

// splits checks that tasks share 1000 rows, some with NULL, whatever they are split by.
func (s sqoopTest) splits() {
	s.refuses("at most 100000 rows", "eval", "--query", "SELECT a.id FROM many a, many b")
	s.refuses("--split-by or -m 1", "import", "--table", "many")
	for _, column := range []string{"n", "word", "day"} {
		s.sqoop("import", "--table", "many", "--split-by", column, "-m", "3", "--as-parquetfile", "--delete-target-dir")
		same(s.t, s.sql("SELECT count(*), count(DISTINCT id) FROM read_parquet('many')"), "1000\t1000")
		same(s.t, s.run("dfs", "-ls", "-C", "/user/skep/many/*2.parquet"), "/user/skep/many/part-m-00002.parquet")
	}
	s.sqoop("import", "--query", "SELECT m.id, m.n FROM many m WHERE m.id <= 10 AND $CONDITIONS", "--split-by", "m.id", "--hive-import", "--hive-table", "ten",
		"--hive-partition-key", "load", "--hive-partition-value", "it's", "--hive-overwrite", "--map-column-hive", "n=DECIMAL(9%2C2)")
	same(s.t, s.sql("SELECT count(*), max(n), max(`load`) FROM ten"), "10\t9.00\tit's")
}

func (s sqoopTest) exportsAtomically() {
	s.db.SQL("CREATE TABLE stock (id INT PRIMARY KEY, amount INT, note VARCHAR(3)); INSERT INTO stock VALUES (1, 10, 'a')")
	const stock = "SELECT * FROM stock ORDER BY id"
	for content, refusal := range map[string]string{"2,5,b\n1,5,c\n": "uplicate", "2,5,b\n3,5\n": "line 2: there are 2 fields", "2,5,long\n": "too long"} {
		s.put("/stock/part", content)
		s.refuses(refusal, "export", "--table", "stock", "--export-dir", "/stock")
		same(s.t, s.db.SQL(stock), "1\t10\ta")
	}
	s.put("/stock/part", "\ufeff2,,null\r\n1,5,\r\n")
	s.says(0, "1 of them match no row", s.args("export", "--table", "stock", "--export-dir", "/stock", "--update-key", "id")...)
	s.db.SQL("CREATE TABLE stage AS SELECT * FROM stock")
	upsert := []string{"--table", "stock", "--export-dir", "/stock", "--update-key", "id", "--update-mode", "allowinsert", "--staging-table", "stage"}
	s.refuses("has rows", "export", upsert...)
	s.sqoop("export", append(upsert, "--clear-staging-table")...)
	same(s.t, s.db.SQL(stock), "1\t5\t\n2\tNULL\tNULL")
	same(s.t, s.sqoop("list-tables"), "back\nitems\nmany\nstage\nstock")
	s.says(0, "| 2  | (null) |", s.args("eval", "-e", "SELECT id, amount FROM stock")...)
}

func (s sqoopTest) savedJobs() {
	s.db.SQL("CREATE TABLE log (id INT PRIMARY KEY, note VARCHAR(9), changed TIMESTAMP NULL); INSERT INTO log VALUES (1, 'a', '2020-01-01'), (2, 'b', '2020-01-01')")
	s.put("/user/skep/secret", testprogram.Password+"\n")
	s.run("sqoop", "job", "--create", "new", "--", "import", "--connect", s.db.URL, "--username", "ann", "--password-file", "secret",
		"--table", "log", "--hive-import", "--incremental", "append", "--check-column", "id")
	s.says(0, "Retrieved 2 records", "sqoop", "job", "--exec", "new")
	s.says(0, "Retrieved 0 records", "sqoop", "job", "--exec", "new")
	targets := [][]string{{"--hive-import", "--hive-table", "merged"}, {"--target-dir", "merged-text"}, {"--target-dir", "merged-parquet", "--as-parquetfile"}}
	merge := func(more ...string) {
		for _, target := range targets {
			s.sqoop("import", slices.Concat([]string{"--table", "log", "--incremental", "lastmodified", "--check-column", "changed", "--merge-key", "id"}, target, more)...)
		}
	}
	merge()
	s.db.SQL("INSERT INTO log VALUES (3, 'c', '2021-01-01'); UPDATE log SET note = 'z', changed = '2021-01-01' WHERE id = 1")
	s.says(0, "Retrieved 1 records", "sqoop", "job", "--exec", "new")
	s.says(0, "incremental.last.value = 3", "sqoop", "job", "--show", "new")
	same(s.t, s.sql("SELECT id FROM log ORDER BY 1"), "1\n2\n3")
	merge("--last-value", "2021-01-01 00:00:00")
	same(s.t, s.sql("SELECT id, note FROM merged ORDER BY 1; SELECT id, note FROM read_parquet('merged-parquet') ORDER BY 1"), "1\tz\n2\tb\n3\tc\n1\tz\n2\tb\n3\tc")
	same(s.t, s.run("dfs", "-cat", "merged-text/part*"), "2,b,2020-01-01 00:00:00.0\n1,z,2021-01-01 00:00:00.0\n3,c,2021-01-01 00:00:00.0")
	s.run("dfs", "-rm", "-skipTrash", "secret")
}

// waitsForOpenTransactions has a row commit after a later one, whose value the next run would start from.
func (s sqoopTest) waitsForOpenTransactions() {
	s.db.SQL("CREATE TABLE late (id INT PRIMARY KEY)")
	commit := s.db.Begin("INSERT INTO late VALUES (1)")
	s.db.SQL("INSERT INTO late VALUES (2)")
	run := s.command(s.args("import", "--table", "late", "--hive-import", "--incremental", "append", "--check-column", "id")...)
	messages := bufio.NewScanner(must(run.StderrPipe()))
	must(0, run.Start())
	for messages.Scan() {
		if strings.Contains(messages.Text(), "Waiting for open transactions") {
			commit()
		}
	}
	must(0, run.Wait())
	same(s.t, s.sql("SELECT id FROM late ORDER BY 1"), "1\n2")
}

// seesOneState changes MySQL between an import's two splits.
func (s sqoopTest) seesOneState() {
	s.db.SQL("CREATE TABLE moving (id INT PRIMARY KEY, place INT); INSERT INTO moving VALUES (1, 1), (2, 2), (3, 9)")
	release := s.db.Begin("DO get_lock('gate', 0)")
	const query = "SELECT id, place, CASE id WHEN 2 THEN get_lock('gate', 60) END AS gate FROM moving WHERE $CONDITIONS"
	run := s.command(s.args("import", "-e", query, "--split-by", "place", "--boundary-query", "SELECT 1, 9", "-m2", "--target-dir", "moving")...)
	must(0, run.Start())
	for deadline := time.Now().Add(time.Minute); s.db.SQL("SELECT count(*) FROM information_schema.processlist WHERE state = 'User lock'") == "0" && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	s.db.SQL("UPDATE moving SET place = 8 WHERE id = 1")
	release()
	must(0, run.Wait())
	same(s.t, s.run("dfs", "-cat", "moving/part-m-00000", "moving/part-m-00001"), "1,1,null\n2,2,1\n3,9,null")
	s.says(0, "Retrieved 3 records", s.args("import", "--table", "moving", "--relaxed-isolation", "--target-dir", "relaxed")...)
}

func (s sqoopTest) keepsSecrets() {
	s.says(0, "not saved", slices.Concat([]string{"sqoop", "job", "--create", "plain", "--"}, s.args("list-tables")[1:])...)
	s.says(1, "says: ", "sqoop", "job", "--exec", "plain")
	s.says(0, "items", "sqoop", "job", "--exec", "plain", "--", "--password-file", "file://"+save(s.t, s.t.TempDir(), "secret", testprogram.Password))
	s.as("bob").says(1, "permission denied", s.args("list-tables")...)
	s.kill()
	err := filepath.WalkDir(s.data, func(name string, entry fs.DirEntry, err error) error {
		if entry.Name() == "blocks" {
			// The password's files were there.
			return fs.SkipDir
		}
		if content, _ := os.ReadFile(name); bytes.Contains(content, []byte("w0rd-for-tests")) {
			s.t.Errorf("%s holds the password", name)
		}
		return err
	})
	if err != nil {
		s.t.Error(err)
	}
}

func TestSqoopWithPostgres(t *testing.T) {
	t.Parallel()
	s := sqoopTest{db: testprogram.Postgres(t), warehouse: startWarehouse(t, t.TempDir())}
	s.db.SQL(`CREATE TABLE items (id bigint PRIMARY KEY, "Name" text, price numeric(30,4), any_size numeric, ratio float8, ok bool, day date,
			at timestamp, moment timestamptz, photo bytea, tags int[]);
		INSERT INTO items VALUES (-9223372036854775808, E'Zoë 🐝, "a"\n\t\\b''', -12345678901234567890123456.7891, 1e40 + 0.5, 1.5e-10, true, '1500-03-01',
			'1969-12-31 23:59:59.999999', '2024-02-29 09:00:00+09', '\x00ff27', '{1,NULL}'),
			(2, '', 0, 0, 'NaN', false, '2024-02-29', '2024-01-01', '2024-01-01', '', '{}');
		INSERT INTO items (id) VALUES (9223372036854775807);
		CREATE TABLE back (LIKE items);
		CREATE TABLE many AS SELECT id, nullif(id % 10, 0) AS n, nullif(md5((id % 50)::text), md5('7')) AS word, date '2024-01-01' + nullif(id % 30, 0) AS day FROM generate_series(1, 1000) id`)
	s.sqoop("import", "--table", "items", "--hive-import")
	same(t, s.sql("SELECT id, hex(name), price, any_size, ratio, ok, day, at, unix_timestamp(moment), hex(photo), tags FROM items WHERE id <> 2 ORDER BY id"),
		"-9223372036854775808\t5A6FC3AB20F09F909D2C202261220A095C6227\t-12345678901234567890123456.7891\t10000000000000000000000000000000000000000.5\t1.5E-10\ttrue\t"+
			"1500-03-01\t1969-12-31 23:59:59.999999\t1709164800\t00FF27\t{1,NULL}\n9223372036854775807"+strings.Repeat("\tNULL", 10))
	s.roundTrips("SELECT * FROM $T ORDER BY id")
	s.splits()
	s.exportsAtomically()
	s.savedJobs()
	s.waitsForOpenTransactions()
	s.keepsSecrets()
}

func TestSqoopAndDumpsWithMariaDB(t *testing.T) {
	t.Parallel()
	s := sqoopTest{db: testprogram.MariaDB(t), warehouse: startWarehouse(t, t.TempDir())}
	s.db.SQL(`CREATE TABLE items (id BIGINT UNSIGNED PRIMARY KEY, Name TEXT, price DECIMAL(30,4), cost DECIMAL(5,2) UNSIGNED, ratio DOUBLE, ok BOOL, day DATE,
			at DATETIME(6), photo BLOB, flags BIT(9), kind ENUM('b', 'a'), span TIME);
		INSERT INTO items VALUES (18446744073709551615, 'Zoë 🐝, "a"\n\t\\b''', -12345678901234567890123456.7891, 999.99, 1.5e-10, true, '1500-03-01',
			'1969-12-31 23:59:59.999999', X'00ff27', 257, 'a', '-838:59:59'), (2, '', 0, 0, 0, false, '2024-02-29', '2024-01-01', '', 0, 'b', '0:0');
		INSERT INTO items (id) VALUES (1);
		CREATE TABLE back LIKE items;
		CREATE TABLE many AS SELECT seq AS id, nullif(seq % 10, 0) AS n, nullif(md5(seq % 50), md5(7)) AS word, DATE '2024-01-01' + INTERVAL nullif(seq % 30, 0) DAY AS day FROM seq_1_to_1000`)
	const items = "SELECT id, hex(name), price, cost, ratio, ok, day, at, hex(photo), flags, kind, span FROM items WHERE id <> 2 ORDER BY id"
	want := "1" + strings.Repeat("\tNULL", 11) + "\n18446744073709551615\t5A6FC3AB20F09F909D2C202261220A095C6227\t-12345678901234567890123456.7891\t999.99\t1.5E-10\t1\t" +
		"1500-03-01\t1969-12-31 23:59:59.999999\t00FF27\t257\ta\t-838:59:59"
	for _, options := range [][]string{nil, {"--hex-blob", "--complete-insert", "--skip-extended-insert", "--single-transaction"}} {
		s.run("load", "--overwrite", save(t, t.TempDir(), "shop.sql", s.db.Dump(options...)))
		same(t, s.sql(items+"; SELECT count(*) FROM many"), want+"\n1000")
	}
	s.sql("DROP TABLE items")
	s.sqoop("import-all-tables", "--hive-import", "--exclude-tables", "many,back")
	same(t, s.sql(items), want)
	s.roundTrips("SELECT id, hex(name), price, cost, ratio, ok, day, at, hex(photo), flags + 0, kind, span FROM $T ORDER BY id")
	s.splits()
	s.exportsAtomically()
	s.savedJobs()
	s.waitsForOpenTransactions()
	s.seesOneState()
	s.refuses("convertToNull", "import", "-e", "SELECT CAST('0000-00-00' AS DATE) FROM dual WHERE $CONDITIONS", "-m1", "--target-dir", "zero")
	s.keepsSecrets()
}

func TestSqoopReadsAnHSQLDBScript(t *testing.T) {
	t.Parallel()
	w, folder := startWarehouse(t, t.TempDir()).as("ann"), t.TempDir()
	save(t, folder, "pets.script", "CREATE SCHEMA PUBLIC AUTHORIZATION DBA\r\n"+
		"CREATE MEMORY TABLE PUBLIC.PETS(ID INTEGER GENERATED BY DEFAULT AS IDENTITY(START WITH 0) NOT NULL,NAME VARCHAR(20) DEFAULT 'a,b',FEE DECIMAL(5,2),CONSTRAINT K PRIMARY KEY(ID))\r\n"+
		"INSERT INTO BLOCKS VALUES(0,1,0)\r\nINSERT INTO PETS VALUES(1,'Zo\\u00eb ''\\ud83d\\udc1d'' ${x}',1.50)\r\nINSERT INTO PETS VALUES(2,NULL,NULL)\r\n")
	options := save(t, folder, "options", "# the tool\nimport\n--connect\njdbc:hsqldb:file:"+folder+"/pets\n")
	w.run("sqoop", "--options-file", options, "--table", "PETS")
	w.run("sqoop", "--options-file", options, "--query", "select PETS.ID from PETS where FEE IS NULL AND $CONDITIONS", "--target-dir", "PETS", "--append", "-m", "1")
	same(t, w.run("dfs", "-cat", "PETS/part-m-00000", "PETS/part-m-00001", "PETS/_SUCCESS"), "1,Zoë '🐝' ${x},1.50\n2,null,null\n2")
	w.says(1, "Permission denied", "sqoop", "--options-file", options, "--table", "PETS", "--target-dir", "/top")
}
