package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// keptFolder holds a data folder and a backup of it, which every later version must read. Write it again only before the first
// release; after that, a new format gets an archive of its own.
const keptFolder = "testdata/format-1.zip"

var writeKeptFolder = flag.Bool("write-folder", false, "write "+keptFolder)

func TestWriteTheKeptFolder(t *testing.T) {
	if !*writeKeptFolder {
		t.Skip("it runs only with -write-folder")
	}
	top := t.TempDir()
	w := startWarehouse(t, filepath.Join(top, "data"))
	// History is kept for a century and the schedule is off, so that the clock changes nothing.
	const century = " TBLPROPERTIES ('history.days' = '36500')"
	w.sql(`CREATE DATABASE shop; USE shop;
		CREATE TABLE sales (id INT NOT NULL CHECK (id > 0), amount DECIMAL(12,2) DEFAULT 0) PARTITIONED BY (day DATE)` + century + `;
		INSERT INTO sales VALUES (1, 9.50, '2025-12-01'), (2, 4.00, '2025-12-02');
		UPDATE sales SET amount = 10 WHERE id = 1;
		ALTER TABLE sales ADD COLUMNS (note STRING);
		CREATE TABLE kinds AS SELECT true b, 1Y i, 1.5D f, 12345678901234567890.5BD d, 'é' s, TIMESTAMP '2025-12-01 08:26:00.5' t,
			array(1, NULL) a, map('k', 2) m, named_struct('x', 3) r;
		CREATE TABLE gone` + century + ` AS SELECT 'back' AS s; DROP TABLE gone`)
	w.run("dfsadmin", "-safemode", "enter")
	w.run("dfsadmin", "-saveNamespace")
	w.run("dfsadmin", "-safemode", "leave")
	w.put("/landing/a.csv", "7,seven\n")
	w.as("ann").put("/user/ann/notes", "private")
	w.sql(`USE shop; CREATE EXTERNAL TABLE landed (n INT, s STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '/landing';
		CREATE MACRO doubled(x INT) x * 2; CREATE VIEW total AS SELECT sum(amount) AS amount, doubled(max(id)) AS n FROM sales;
		CREATE ROLE readers; GRANT readers TO ann; GRANT SELECT ON total TO readers; GRANT SELECT (id) ON sales TO ann;
		CREATE TABLE totals (amount DECIMAL(14,2)) PARTITIONED BY (day DATE);
		CREATE SCHEDULED QUERY add_up EVERY DAY AT '02:00' DISABLED
		AS INSERT OVERWRITE TABLE totals PARTITION (day = '${nominal_date}') SELECT sum(amount) FROM sales WHERE day = DATE '${nominal_date}'`)
	w.run("backfill", "add_up", "--day", "2025-12-01")
	w.run("backup", filepath.Join(top, "backup"))
	must(0, errors.Join(w.server.Process.Signal(os.Interrupt), w.server.Wait()))
	must(0, os.RemoveAll(filepath.Join(top, "data", "journal", "reserve")))
	if everything := fingerprint(top); strings.Contains(everything, os.TempDir()) || strings.Contains(everything, must(os.Getwd())) {
		t.Fatal("the folder holds a path of this machine")
	}
	var archive bytes.Buffer
	packer := zip.NewWriter(&archive)
	must(0, errors.Join(packer.AddFS(os.DirFS(top)), packer.Close(), os.WriteFile(keptFolder, archive.Bytes(), 0o644)))
}

// fingerprint spells out the names, times and bytes of all that a folder holds.
func fingerprint(folder string) string {
	var all strings.Builder
	files := os.DirFS(folder)
	must(0, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if fmt.Fprintln(&all, name, must(entry.Info()).ModTime()); !entry.IsDir() {
			all.Write(must(fs.ReadFile(files, name)))
		}
		return err
	}))
	return all.String()
}

func unpackKeptFolder(t *testing.T) (data, backup string) {
	archive, top := must(zip.OpenReader(keptFolder)), t.TempDir()
	must(0, errors.Join(os.CopyFS(top, archive), archive.Close()))
	return filepath.Join(top, "data"), filepath.Join(top, "backup")
}

func TestTheKeptFolderAndItsBackupAreRead(t *testing.T) {
	t.Parallel()
	kept, backup := unpackKeptFolder(t)
	restored := t.TempDir()
	expectOutcome(t, skep(t, "restore", backup, "--data", restored), 0, "Restored")
	for _, data := range []string{kept, restored} {
		w := startWarehouse(t, data)
		same(t, w.sql(`USE shop; SELECT * FROM sales ORDER BY id; SELECT * FROM sales FOR SYSTEM_VERSION AS OF 2 ORDER BY id;
			SELECT * FROM kinds; SELECT * FROM landed; SELECT * FROM totals; UNDROP TABLE gone; SELECT * FROM gone;
			SELECT schedule, state FROM sys.schedules; SELECT nominal_date, state FROM sys.schedule_runs`), `1	10.00	NULL	2025-12-01
2	4.00	NULL	2025-12-02
1	9.50	2025-12-01
2	4.00	2025-12-02
true	1	1.5	12345678901234567890.5	é	2025-12-01 08:26:00.5	[1,null]	{"k":2}	{"x":3}
7	seven
10.00	2025-12-01
back
add_up	SUSPENDED
2025-12-01	SUCCEEDED`)
		if data == kept {
			same(t, w.sql("SELECT state FROM sys.jobs WHERE name LIKE 'UPDATE sales%'"), "succeeded")
		}
		w.says(0, "HEALTHY", "fsck", "/")
		w.run("backfill", "add_up", "--day", "2025-12-02")
		w.says(1, "23514", "sql", "-e", "INSERT INTO shop.sales SELECT -1, amount, NULL, day FROM shop.totals WHERE amount = 4")
		w.user = "ann"
		same(t, w.sql("SELECT * FROM shop.total; SELECT max(id) FROM shop.sales; dfs -cat notes"), "14.00\t4\n2\nprivate")
		w.says(1, "permission denied", "sql", "-e", "SELECT amount FROM shop.sales")
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	data, backup := unpackKeptFolder(t)
	current, _ := unpackKeptFolder(t)
	save(t, data, "identity.json", `{"format": 2, "node": {"laid out": "anew"}}`)
	must(0, os.Remove(filepath.Join(data, "lock")))
	for _, object := range must(filepath.Glob(backup + "/*/*")) {
		save(t, "", object, strings.Replace(string(must(os.ReadFile(object))), "SKEPBAK1", "SKEPBAK2", 1))
	}
	top := filepath.Dir(data)
	before := fingerprint(top)
	for _, args := range [][]string{
		{"serve", "--data", data, "--pg", "127.0.0.1:0", "--http", "127.0.0.1:0"},
		{"sql", "--data", data, "-e", "SELECT 1"},
		{"restore", backup, "--data", filepath.Join(top, "new")},
		{"backup", backup, "--data", current, "--verify", "--keep", "1"},
	} {
		if expectOutcome(t, skep(t, args...), 1, "has format 2, and this Skep reads format 1"); fingerprint(top) != before {
			t.Fatalf("%q changed something", args)
		}
	}
}
