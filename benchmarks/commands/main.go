// Command commands times whole runs of `skep sql` and `skep dfs`, beside DuckDB and the system's own commands.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"skep/benchmarks/internal/rig"
)

var (
	rows      = flag.Int("rows", 5_000_000, "rows to print")
	megabytes = flag.Int("megabytes", 1000, "the size of the large file")
	files     = flag.Int("files", 5000, "small files, of 4 kB each")
	runs      = flag.Int("runs", 3, "timed runs of each command")
	only      = flag.String("only", "", "a regular expression for the names of the trials to run")
	binary    = flag.String("skep", "", "a Skep binary (default: build one)")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err == nil {
		err = rig.WithServer(*binary, func(server *rig.Skep, dir string) error {
			b := &bench{server: server, dir: dir, out: dir + "/out", wanted: wanted}
			fmt.Printf("%-28s%10s%10s%8s  %s\n", "ms", "skep", "other", "ratio", "the other")
			return errors.Join(b.sql(), b.dfs("large", 1, *megabytes*1_000_000), b.dfs("small", *files, 4000))
		})
	}
	if err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	server *rig.Skep
	// out is a file or a folder that each run makes anew.
	dir, out string
	wanted   *regexp.Regexp
}

// median gives the milliseconds of a run, and a digest of what the last left in out.
func (b *bench) median(work func() error) (float64, []byte, error) {
	times := make([]float64, *runs)
	for i := range times {
		if err := os.RemoveAll(b.out); err != nil {
			return 0, nil, err
		}
		started := time.Now()
		if err := work(); err != nil {
			return 0, nil, err
		}
		times[i] = rig.Milliseconds(time.Since(started))
	}
	slices.Sort(times)
	sum, err := digest(b.out)
	return times[len(times)/2], sum, err
}

func digest(root string) ([]byte, error) {
	sum := sha256.New()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err == nil {
			_, err = io.Copy(sum, file)
			err = errors.Join(err, file.Close())
		}
		return err
	})
	return sum.Sum(nil), err
}

// race times both sides. With alike, they must leave the same bytes.
func (b *bench) race(name, other string, alike bool, ours, theirs func() error) error {
	if !b.wanted.MatchString(name) {
		return nil
	}
	ourTime, got, skepErr := b.median(ours)
	theirTime, want, err := b.median(theirs)
	if err = errors.Join(skepErr, err); err == nil && alike && !bytes.Equal(got, want) {
		err = errors.New("the outputs differ")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	fmt.Printf("%-28s%10.1f%10.1f%7.2fx  %s\n", name, ourTime, theirTime, theirTime/ourTime, other)
	return nil
}

// printed runs a command with its output going to out.
func (b *bench) printed(command *exec.Cmd) error {
	file, err := os.Create(b.out)
	if err != nil {
		return err
	}
	command.Stdout = file
	return errors.Join(command.Run(), file.Close())
}

const makeRows = `CREATE TABLE sales AS SELECT i AS id, DATE '2024-01-01' + CAST(i // 14400 AS INT) AS day, 'P' || hash(i) % 4000 AS code,
	'A fine product, number ' || hash(i) % 4000 AS description, CAST(1 + hash(i, 1) % 20 AS INT) AS quantity,
	CAST(hash(i, 2) % 5000 / 100 AS DECIMAL(10,2)) AS price, TIMESTAMP '2024-01-01' + to_seconds(6 * i) AS sold_at FROM range(?) r(i)`

func (b *bench) sql() error {
	database, parquet := b.dir+"/native.duckdb", b.dir+"/sales.parquet"
	// DuckDB opens its file each time, as its own command would, but in this process.
	duckdb := func(query, options string) func() error {
		return func() error {
			db, err := rig.OpenDuckDB(database)
			if err != nil {
				return err
			}
			return errors.Join(rig.Run(db, "COPY ("+query+") TO '"+b.out+"' ("+options+")"), db.Close())
		}
	}
	db, err := rig.OpenDuckDB(database)
	if err == nil {
		_, err = db.Exec(makeRows, *rows)
		err = errors.Join(err, rig.Run(db, "COPY sales TO '"+parquet+"'"), db.Close())
	}
	idle := func(query string) *exec.Cmd {
		return exec.Command(b.server.Binary, "sql", "--data", b.dir+"/idle", "-S", "-e", query)
	}
	served := func(query string, flags ...string) func() error {
		return func() error { return b.printed(b.server.Command("sql", append(flags, "-S", "-e", query)...)) }
	}
	load := "CREATE TABLE sales AS SELECT * FROM read_parquet('file://" + parquet + "')"
	if err := errors.Join(err, served(load)(), idle(load).Run()); err != nil {
		return err
	}
	const one, all, tabs = "SELECT count(*) FROM sales", "SELECT * FROM sales", "FORMAT csv, DELIMITER '\t', HEADER false"
	const sorted = all + " ORDER BY id"
	return errors.Join(
		b.race("sql: start, with a server", "DuckDB", true, served(one), duckdb(one, tabs)),
		b.race("sql: start, without", "DuckDB", true, func() error { return b.printed(idle(one)) }, duckdb(one, tabs)),
		b.race("sql: print", "DuckDB", false, served(all), duckdb(all, tabs)),
		b.race("sql: print, without a server", "DuckDB", false, func() error { return b.printed(idle(all)) }, duckdb(all, tabs)),
		b.race("sql: print in order", "DuckDB", true, served(sorted), duckdb(sorted, tabs)),
		b.race("sql: print as CSV", "DuckDB", false, served(all, "--format", "csv"), duckdb(all, "FORMAT csv")),
		b.race("sql: print as JSON", "DuckDB", false, served(all, "--format", "json"), duckdb(all, "FORMAT json")),
		b.race("sql: print as Parquet", "DuckDB", false, served(all, "--format", "parquet"), duckdb(all, "FORMAT parquet")))
}

func makeFiles(folder string, count, size int) error {
	random, err := rand.NewChaCha8([32]byte{}), os.Mkdir(folder, 0o700)
	for n := 0; n < count && err == nil; n++ {
		var file *os.File
		if file, err = os.Create(fmt.Sprintf("%s/%07d", folder, n)); err == nil {
			_, err = io.CopyN(file, random, int64(size))
			err = errors.Join(err, file.Close())
		}
	}
	return err
}

func (b *bench) dfs(name string, count, size int) error {
	local, remote, copies := b.dir+"/"+name, "/"+name, 0
	skep := func(args ...string) *exec.Cmd { return b.server.Command("dfs", args...) }
	shell := func(script string) *exec.Cmd { return exec.Command("sh", "-c", script, "sh", local, b.out) }
	if !slices.ContainsFunc([]string{"-put", "-get", "-cat", "-ls -R"}, func(verb string) bool { return b.wanted.MatchString("dfs " + verb + ": " + name) }) {
		return nil
	}
	if err := errors.Join(makeFiles(local, count, size), skep("-put", local, remote).Run(), exec.Command("sync").Run()); err != nil {
		return err
	}
	// Both sides keep their copies, since memory that was just freed is quicker to fill.
	put := func() error {
		copies++
		return b.printed(skep("-put", local, fmt.Sprint(remote, copies)))
	}
	return errors.Join(
		b.race("dfs -put: "+name, "cp, then sync", false, put,
			func() error { return b.printed(shell(`cp -r --reflink=never "$1" "$1.$$" && sync "$1.$$"/* "$1.$$"`)) }),
		b.race("dfs -get: "+name, "cp", true, func() error { return skep("-get", remote, b.out).Run() },
			func() error { return shell(`cp -r --reflink=never "$1" "$2"`).Run() }),
		b.race("dfs -cat: "+name, "cat", true, func() error { return b.printed(skep("-cat", remote+"/*")) },
			func() error { return b.printed(shell(`cat "$1"/*`)) }),
		b.race("dfs -ls -R: "+name, "ls -lR", false, func() error { return b.printed(skep("-ls", "-R", remote)) },
			func() error { return b.printed(shell(`ls -lR "$1"`)) }))
}
