package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

func save(t *testing.T, folder, name, content string) string {
	t.Helper()
	name = filepath.Join(folder, name)
	if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return name
}

// expectOutcome looks for a text in all that a command prints.
func expectOutcome(t *testing.T, command *exec.Cmd, status int, text string) {
	t.Helper()
	if rows, messages, got := outcome(command); got != status || !strings.Contains(rows+messages, text) {
		t.Fatalf("%v: status %d, want %d and %q in:\n%s%s", command.Args[1:], got, status, text, rows, messages)
	}
}

func TestLoadTakesEachFileOnceAndWhole(t *testing.T) {
	data, folder := t.TempDir(), t.TempDir()
	load := func(args ...string) *exec.Cmd {
		return skep(t, append([]string{"load", "--data", data, "-t", "order"}, args...)...)
	}
	first := save(t, folder, "a [1].csv", "id,name,price\n1,Zoë,2.50\n")
	expectOutcome(t, load(first), 0, "Created order (id bigint, name string, price decimal(18,2))")
	expectOutcome(t, load(save(t, folder, "copy.csv", "id,name,price\n1,Zoë,2.50\n")), 0, "Skipped")

	var zipped bytes.Buffer
	compressor := gzip.NewWriter(&zipped)
	fmt.Fprint(compressor, `{"Price": 1, "id": 3}`)
	compressor.Close()
	excel := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Price\tID\tName\r\n0,75\t2\tRené\r\n"))
	expectOutcome(t, load(save(t, folder, "excel.txt", excel)), 0, "Loaded 1 row")
	expectOutcome(t, load(save(t, folder, "more.gz", zipped.String())), 0, "Loaded 1 row")

	bad := save(t, folder, "bad.csv", "id,name,price\n4,a,1\n5,b,free\n")
	expectOutcome(t, load(bad), 1, "line 3 of "+bad+": column price")
	expectOutcome(t, load(save(t, folder, "old.csv", "id,name,price\n6,Ren\xe9,1\n")), 1, "--encoding=")
	expectOutcome(t, load(save(t, folder, "a [1].csv", "id,name,price\n1,Zoë,2.50\n7,c,1\n")), 1, "has grown")
	if got := sql(t, data, "SELECT * FROM `order` ORDER BY id"); got != "1\tZoë\t2.50\n2\tRené\t0.75\n3\tNULL\t1.00" {
		t.Fatalf("got %q", got)
	}
	expectOutcome(t, load(bad, "--rejects", "rejects", "--overwrite"), 0, "Put 1 bad record")
	if got := sql(t, data, "SELECT id FROM `order`; SELECT file, line, record FROM rejects"); got != "4\n"+bad+"\t3\t5,b,free" {
		t.Fatalf("got %q", got)
	}
}

// The sample sees neither the longer fraction nor the quoted line breaks, and the file is cut for several tasks.
func TestLoadOutgrowsItsSample(t *testing.T) {
	var content strings.Builder
	content.WriteString("id,amount,note\n")
	const rows = 250000
	for id := range rows {
		if id == rows*56/100 {
			fmt.Fprintf(&content, "%d,0.125,\"%s\"\n", id, strings.Repeat("1,2,x\n", 100))
		} else {
			fmt.Fprintf(&content, "%d,1.5,\"a, b\"\n", id)
		}
	}
	data := t.TempDir()
	expectOutcome(t, skep(t, "load", "--data", data, "-t", "t", save(t, t.TempDir(), "t.csv", content.String())), 0, "--sample=all")
	if got := sql(t, data, "SELECT count(*), count(DISTINCT id), min(amount) FROM t"); got != "250000\t250000\t0.125" {
		t.Fatalf("got %q", got)
	}
}

func TestRacingRemoteLoadsCountAFileOnce(t *testing.T) {
	data, folder := t.TempDir(), t.TempDir()
	const password = "SKEP_PASSWORD=for the test"
	first := skep(t, "sql", "--data", data, "-e", "SELECT 1")
	first.Env = append(first.Env, password)
	expectOutcome(t, first, 0, "1")
	server := startServe(t, data)
	load := func(name string) *exec.Cmd {
		command := skep(t, "load", "--server", server.http, "-t", "t", name)
		command.Env = append(command.Env, password)
		return command
	}
	expectOutcome(t, load(save(t, folder, "a.csv", "n\n1\n")), 0, "Loaded 1 row")
	name := save(t, folder, "b.csv", "n\n"+strings.Repeat("1\n", 100000))
	racers := []*exec.Cmd{load(name), load(name), load(name)}
	for _, racer := range racers {
		if err := racer.Start(); err != nil {
			t.Fatal(err)
		}
	}
	for _, racer := range racers {
		if err := racer.Wait(); err != nil {
			t.Error(err)
		}
	}
	if got := sql(t, data, "SELECT count(*) FROM t"); got != "100001" {
		t.Errorf("%s rows", got)
	}
	if listed, _, _ := outcome(skep(t, "dfs", "--data", data, "-ls", "-R", "/user/skep")); strings.Contains(listed, "skep-load") {
		t.Errorf("copies are left:\n%s", listed)
	}
}

func TestWatchSurvivesBadFilesAndRestarts(t *testing.T) {
	data, folder := t.TempDir(), t.TempDir()
	startServe(t, data)
	sql(t, data, "CREATE TABLE t (n INT)")
	watchUntil := func(want string) {
		t.Helper()
		watcher := skep(t, "load", "--data", data, "-t", "t", "--watch", folder, "--settle", "20ms")
		if err := watcher.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { _, _ = watcher.Process.Kill(), watcher.Wait() }()
		for deadline := time.Now().Add(time.Minute); sql(t, data, "SELECT sum(n) FROM t") != want; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the sum never became %s", want)
			}
		}
	}
	save(t, folder, "0.csv", "n\n100\nbad\n")
	save(t, folder, "1.csv", "n\n1\n")
	save(t, folder, "2.csv.part", "n\n1000\n")
	watchUntil("1")
	save(t, folder, "3.csv", "n\n10\n")
	watchUntil("11")
}

func TestExportedResultsLoadBack(t *testing.T) {
	data, folder := t.TempDir(), t.TempDir()
	startServe(t, data)
	sql(t, data, `CREATE TABLE t (n INT, price DECIMAL(30,2), at TIMESTAMP, ok BOOLEAN, note STRING);
		INSERT INTO t VALUES (1, -12345678901234567890.12, '1969-12-31 23:59:59.5', true, 'é, "x"\ny'), (2, NULL, NULL, NULL, NULL), (3, 0, NULL, false, '')`)
	for _, format := range []string{"csv", "json", "parquet"} {
		content, messages, _ := outcome(skep(t, "sql", "--data", data, "-S", "--format", format, "-e", "SELECT * FROM t"))
		sql(t, data, "CREATE TABLE back LIKE t")
		expectOutcome(t, skep(t, "load", "--data", data, "-t", "back", save(t, folder, "result", content)), 0, "Loaded 3 row")
		if got := sql(t, data, "SELECT count(*) FROM (SELECT * FROM t INTERSECT SELECT * FROM back) s; DROP TABLE back"); got != "3" {
			t.Errorf("%s: %s rows came back as they were; %s", format, got, messages)
		}
	}
}

func TestExportsKeepNestedValues(t *testing.T) {
	t.Parallel()
	w := startWarehouse(t, t.TempDir())
	w.sql(`CREATE TABLE t AS SELECT array(1.25, NULL) AS a, map(7, unhex('00ff')) AS m, named_struct('s', 'é"', 'd', DATE '2024-02-29', 'x', CAST('NaN' AS DOUBLE)) AS s,
		CAST('2024-01-01 00:00:00+02' AS TIMESTAMP WITH LOCAL TIME ZONE) AS z UNION ALL SELECT NULL, NULL, NULL, NULL`)
	const query = "SELECT * FROM t ORDER BY z NULLS LAST"
	same(t, w.run("sql", "-S", "--format", "json", "-e", query),
		`{"a":[1.25,null],"m":{"7":"\\x00ff"},"s":{"s":"é\"","d":"2024-02-29","x":"NaN"},"z":"2023-12-31T22:00:00+00"}`+"\n"+`{"a":null,"m":null,"s":null,"z":null}`)
	content, _, _ := outcome(w.command("sql", "-S", "--format", "parquet", "-e", query))
	w.run("load", "-t", "back", save(t, t.TempDir(), "result", content))
	same(t, w.sql("DESCRIBE back; SELECT * FROM back ORDER BY z NULLS LAST"), w.sql("DESCRIBE t; "+query))
}

func TestExportsOfOddResults(t *testing.T) {
	t.Parallel()
	w := startWarehouse(t, t.TempDir())
	asJSON := func(script string) string { return w.run("sql", "-S", "--format", "json", "-e", script) }
	same(t, asJSON("SELECT NULL AS n, array(NULL) AS a, CAST('c' AS CHAR(3)) AS c, INTERVAL '1' DAY AS i"), `{"n":null,"a":[null],"c":"c  ","i":"1 00:00:00.000000000"}`)
	same(t, asJSON("CREATE TABLE t (n INT); SELECT * FROM t; SHOW TABLES"), `{"tab_name":"t"}`)
	// The batch is larger than a block.
	if lines := strings.Split(asJSON("SELECT repeat('x', 20000 + n % 2) AS s FROM generate_series(1, 1001) g(n)"), "\n"); len(lines) != 1001 || len(lines[1000]) != 20009 {
		t.Errorf("there are %d lines", len(lines))
	}
}

func TestArrowHasItsOwnTypes(t *testing.T) {
	const query = "SET dialect = postgres; SELECT 1::smallint AS n, -1.5::decimal(30,2) AS price, 'é' AS note, ARRAY[true, NULL] AS flags, DATE '1969-12-31' AS day, NULL::timestamp AS at"
	content, messages, _ := outcome(skep(t, "sql", "--data", t.TempDir(), "-S", "--format", "arrow", "-e", query))
	file, err := ipc.NewFileReader(strings.NewReader(content))
	if err != nil {
		t.Fatal(err, messages)
	}
	var got []string
	for _, column := range must(file.RecordBatch(0)).Columns() {
		got = append(got, fmt.Sprint(column.DataType(), " ", column.ValueStr(0)))
	}
	same(t, strings.Join(got, "; "), "int16 1; decimal(30, 2) -1.5; utf8 é; list<item: bool, nullable> [true,null]; date32 1969-12-31; timestamp[us] (null)")
}

func TestLoadDump(t *testing.T) {
	const name = "../../transfer/mysqldump/testdata/shop.sql"
	data := t.TempDir()
	whole := string(must(os.ReadFile(name)))
	expectOutcome(t, skep(t, "load", "--data", data, save(t, t.TempDir(), "cut.sql", whole[:strings.Index(whole, "UNLOCK TABLES")])), 1, "cut short")
	expectOutcome(t, skep(t, "load", "--data", data, name), 0, "Skipped the trigger stamp")
	expectOutcome(t, skep(t, "load", "--data", data, name), 1, "already exists")
	expectOutcome(t, skep(t, "load", "--data", data, name, "--overwrite"), 0, "Read 1 zero date")
	const want = "18446744073709551615\tZoë 🐝 'a';\\b\t-1234567890123456789012.50\t1.5E-10\t2024-02-29\t2024-02-29 13:45:30.25\t5\t00FF27\tb\t-838:59:59\n" +
		"1\t\tNULL\tNULL\tNULL\tNULL\tNULL\tNULL\tNULL\tNULL"
	if got := sql(t, data, "SELECT id, name, price, ratio, day, at, flags, hex(photo), kind, span FROM shop.items ORDER BY id DESC"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAKilledLoadLeavesNothing(t *testing.T) {
	t.Parallel()
	var content strings.Builder
	content.WriteString("id,note\n")
	const rows = 1500000
	for id := range rows {
		fmt.Fprintf(&content, "%d,n%x\n", id, id*2654435761)
	}
	data, name := t.TempDir(), save(t, t.TempDir(), "t.csv", content.String())
	blocks := func() []string { return must(filepath.Glob(data + "/blocks/*/*-*")) }
	// The command has the folder open itself, so the server dies with it, once it has written some rows.
	load := skep(t, "load", "--data", data, "-t", "t", name)
	if err := load.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); blocks() == nil && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	_, _ = load.Process.Kill(), load.Wait()
	const count = "SELECT count(*), count(DISTINCT id) FROM t"
	if written := blocks(); written == nil {
		t.Fatal("the load wrote nothing")
	} else if sql(t, data, "SHOW TABLES") != "" {
		t.Log("the load committed before it was killed")
	} else if left := blocks(); left != nil {
		t.Errorf("%d of %d blocks are left", len(left), len(written))
	}
	expectOutcome(t, skep(t, "load", "--data", data, "-t", "t", name), 0, "")
	same(t, sql(t, data, count), fmt.Sprintf("%d\t%[1]d", rows))
}

func TestFilesThatAreCutShortAreRefusedByName(t *testing.T) {
	t.Parallel()
	w, folder := startWarehouse(t, t.TempDir()), t.TempDir()
	whole := map[string]string{"quoted.csv": "n,note\n1,\"a note\"\n", "array.json": `[{"n": 1}, {"n": 2}]`}
	for _, format := range []string{"parquet", "json"} {
		whole["result."+format], _, _ = outcome(w.command("sql", "-S", "--format", format, "-e", "SELECT n FROM generate_series(1, 1000) g(n)"))
	}
	for _, name := range []string{"small_lz4.orc", "small_snappy.avro"} {
		whole[name] = string(must(os.ReadFile("../../exec/format/testdata/" + name)))
	}
	var gzipped bytes.Buffer
	compressor := gzip.NewWriter(&gzipped)
	fmt.Fprint(compressor, "n\n1\n2\n")
	compressor.Close()
	whole["rows.csv.gz"], whole["rows.csv.zst"] = gzipped.String(), string(must(zstd.NewWriter(nil)).EncodeAll([]byte("n\n1\n2\n"), nil))
	for name, content := range whole {
		w.says(1, name, "load", "-t", "t", save(t, folder, name, content[:len(content)-3]))
		same(t, w.sql("SHOW TABLES LIKE 't'"), "")
		w.run("load", "-t", "t", save(t, folder, name, content))
		w.sql("DROP TABLE t")
	}
}
