package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"skep/internal/testprogram"
)

func TestS3(t *testing.T) {
	t.Parallel()
	store := testprogram.S3(t)
	t.Run("overwrites", func(t *testing.T) {
		t.Parallel()
		overwritesAreAtomic(t, store)
	})
	w := startWarehouse(t, t.TempDir(), store.Environment...)
	put := func(key, content string) error {
		_, err := store.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("lake"), Key: &key, Body: strings.NewReader(content)})
		return err
	}

	// More objects than one page of a listing has.
	var puts errgroup.Group
	puts.SetLimit(4)
	for n := range 1005 {
		puts.Go(func() error { return put(fmt.Sprintf("many/%d.txt", n), fmt.Sprintln(n)) })
	}
	for _, key := range []string{"many/_SUCCESS", "many/_temporary/0", "many2/0.txt"} {
		puts.Go(func() error { return put(key, "1000000\n") })
	}
	if err := puts.Wait(); err != nil {
		t.Fatal(err)
	}
	same(t, w.sql("CREATE EXTERNAL TABLE many (n INT) LOCATION 's3a://lake/many/'; SELECT count(*), sum(n) FROM many"), "1005\t504510")
	same(t, w.sql("SELECT count(*) FROM read_csv('s3://lake/m*y/100?.txt', header => false)"), "5")

	const columns, rows = "(n INT, price DECIMAL(30,2), at TIMESTAMP, note STRING) PARTITIONED BY (shop STRING) STORED AS PARQUET LOCATION 's3://lake/sales'",
		"1\t-12345678901234567890.12\t1969-12-31 23:59:59.5\tZoë\ta/b ü+\n2\tNULL\tNULL\tNULL\tc"
	w.sql("CREATE EXTERNAL TABLE sales " + columns + "; INSERT INTO sales VALUES (1, -12345678901234567890.12, '1969-12-31 23:59:59.5', 'Zoë', 'a/b ü+'), (9, 0, NULL, '', 'c')")
	w.sql("INSERT OVERWRITE TABLE sales PARTITION (shop = 'c') SELECT n - 7, NULL, NULL, NULL FROM sales WHERE shop = 'c'")
	w.says(1, "22012", "sql", "-v", "-e", "SET dialect = postgres; INSERT OVERWRITE TABLE sales PARTITION (shop = 'c') SELECT 1 / (n - 2), NULL, NULL, NULL FROM sales")
	same(t, w.sql("DROP TABLE sales; CREATE EXTERNAL TABLE again "+columns+"; MSCK REPAIR TABLE again; SELECT * FROM again ORDER BY n"), rows)

	ann := w.as("ann")
	w.sql("GRANT SELECT, INSERT ON again TO ann; GRANT CREATE ON SCHEMA public TO ann")
	same(t, ann.sql("SELECT * FROM again ORDER BY n"), rows)
	for _, statement := range []string{
		"SELECT * FROM read_parquet('s3://lake/sales')", "CREATE EXTERNAL TABLE mine (n INT) LOCATION 's3://lake/many'",
		"INSERT OVERWRITE DIRECTORY 's3://lake/out' SELECT 1", "INSERT INTO again (n, shop) VALUES (3, 'c')",
	} {
		ann.says(1, "permission denied", "sql", "-e", statement)
	}
	ann.says(255, "permission denied", "distcp", "s3://lake/sales", "stolen")
	w.says(1, "bucket does not exist", "sql", "-e", "SELECT * FROM read_csv('s3://nowhere/a.csv')")
	w.says(1, "without keys", "sql", "-e", "SELECT * FROM read_csv('s3n://key:secret@lake/a.csv')")

	// Larger than one part of an upload.
	large := strings.Repeat("0123456789abcde\n", 1<<20+1)
	w.put("/data/sub/large", large)
	w.says(0, "Files Copied=1", "distcp", "/data", "s3://lake/copy")
	if object := must(store.Client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: new("lake"), Key: new("copy/sub/large")})); string(must(io.ReadAll(object.Body))) != large {
		t.Error("the object differs from the file")
	}
	same(t, w.sql("CREATE EXTERNAL TABLE lines (s STRING) LOCATION 's3://lake/copy'; SELECT s, count(*) FROM lines GROUP BY s"), "0123456789abcde\t1048577")
	w.says(0, "Files Skipped=1", "distcp", "-update", "s3://lake/copy", "/data")
	w.says(0, "Files Copied=2\nFiles Skipped=0\nFiles Failed=0\nPaths Deleted=2", "distcp", "-update", "-delete", "s3://lake/sales", "s3://lake/copy")

	data := filepath.Join(t.TempDir(), "new")
	w.run("backup", "s3://lake/backups")
	w.says(0, "Copied 0 new blocks", "backup", "s3://lake/backups", "--keep", "1", "--verify")
	w.run("restore", "s3://lake/backups", "--data", data)
	restored := startWarehouse(t, data, store.Environment...)
	if restored.run("dfs", "-cat", "/data/sub/large")+"\n" != large {
		t.Error("the restored file differs")
	}
	same(t, restored.sql("SELECT * FROM again ORDER BY n"), rows)
	w.environment = append(w.environment, "AWS_SECRET_ACCESS_KEY=wrong")
	w.says(1, "refuses the credentials", "backup", "s3://lake/backups")
}

func TestDistcp(t *testing.T) {
	t.Parallel()
	w, other, folder := startWarehouse(t, t.TempDir()), startWarehouse(t, t.TempDir()), t.TempDir()
	w.put("/a/first/ü 1", "one")
	w.put("/a/first/_SUCCESS", "")
	w.put("/a/second/2", "two")
	w.run("dfs", "-mkdir", "/a/first/empty")
	list := func(of warehouse, top string) string {
		return strings.ReplaceAll(of.run("dfs", "-ls", "-R", "-C", top), top, "")
	}

	// The layouts are those of Hadoop's DistCp guide.
	w.run("distcp", "/a/first", "/a/second", "/both")
	same(t, list(w, "/both"), list(w, "/a"))
	w.run("distcp", "-update", "/a/*", "/mixed")
	same(t, list(w, "/mixed"), "/2\n/_SUCCESS\n/empty\n/ü 1")
	w.run("distcp", "-update", "-skipcrccheck", "/a/second/2", "/new/file")
	same(t, w.run("dfs", "-cat", "/new/file"), "two")
	w.says(254, "same place", "distcp", "-update", "/a/second", "/both/second", "/clash")
	w.says(255, "no such file", "distcp", "/missing", "/x")
	w.says(255, "webhdfs://", "distcp", "hdfs://one/a", "hdfs://two/b")
	w.says(255, "data folder", "distcp", "/a", "file://"+w.data+"/x")
	w.sql("CREATE TABLE t (n INT)")
	w.says(25, "managed table", "distcp", "/a/second/2", "/user/hive/warehouse/t")

	// A change that keeps the size.
	w.put("/mixed/2", "TWO")
	w.says(0, "Files Skipped=1", "distcp", "/a/second/2", "/mixed")
	w.says(0, "Files Copied=1\nFiles Skipped=0\nFiles Failed=0\nPaths Deleted=2", "distcp", "-update", "-delete", "-filters", save(t, folder, "filters", ".*_SUCCESS\r\n"), "/a/second", "/mixed")
	same(t, list(w, "/mixed")+" "+w.run("dfs", "-cat", "/mixed/2"), "/2\n/_SUCCESS two")
	w.run("dfs", "-chmod", "600", "/a/second/2")
	w.says(0, "Files Copied=1", "distcp", "-overwrite", "-p", "/a/second", "/mixed")
	w.says(0, "-rw-------", "dfs", "-ls", "/mixed/2")

	w.put("/secret", warehousePassword+"\n")
	remote := "webhdfs://" + strings.TrimPrefix(other.http, "http://")
	w.says(255, "authentication failed", "distcp", "/a", remote+"/b")
	w.run("distcp", "-passwordfile", "/secret", "/a", remote+"/b")
	same(t, list(other, "/b"), list(w, "/a"))
	w.run("distcp", "-passwordfile", "/secret", remote+"/b/f*", "file://"+folder+"/out")
	same(t, string(must(os.ReadFile(folder+"/out/ü 1"))), "one")
	w.run("distcp", "file://"+folder+"/out", "/back")
	same(t, list(w, "/back"), list(w, "/a/first"))
	w.as("ann").says(255, "ermission denied", "distcp", "/a/second", "mine")
}
