package testprogram

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Database is a server with the user ann, who owns the database shop.
type Database struct {
	t testing.TB
	// URL is for JDBC.
	URL    string
	client func() *exec.Cmd
	dump   func() *exec.Cmd
}

// SQL runs statements through the server's own client, and returns rows with tabs between their values.
func (d Database) SQL(script string) string {
	d.t.Helper()
	client := d.client()
	client.Stdin = strings.NewReader(script)
	return Output(d.t, client)
}

// Begin leaves a transaction open after some statements, until commit is called.
func (d Database) Begin(script string) (commit func()) {
	client := d.client()
	input, err := client.StdinPipe()
	check(d.t, err)
	output, err := client.StdoutPipe()
	check(d.t, errors.Join(err, client.Start()))
	_, err = io.WriteString(input, "BEGIN; "+script+"; SELECT 1;\n")
	check(d.t, err)
	_, err = output.Read(make([]byte, 2))
	check(d.t, err)
	return func() {
		_, err := io.WriteString(input, "COMMIT;\n")
		check(d.t, errors.Join(err, input.Close(), client.Wait()))
	}
}

// Dump returns what mysqldump makes of the database.
func (d Database) Dump(options ...string) string {
	d.t.Helper()
	dump := d.dump()
	dump.Args = append(dump.Args, options...)
	return Output(d.t, dump) + "\n"
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Postgres starts PostgreSQL, in a time zone that is not UTC.
func Postgres(t testing.TB) Database {
	server, err := filepath.EvalSymlinks(Find(t, "postgres", "/usr/lib/postgresql/*/bin"))
	check(t, err)
	psql, h, port := Find(t, "psql"), newHome(t), freePorts(t, 1)[0]
	Output(t, h.command(filepath.Join(filepath.Dir(server), "initdb"), "-D", "data", "-U", "ann", "-A", "scram-sha-256",
		"--pwfile", h.write("password", Password), "-E", "UTF8", "--locale", "C", "--no-sync"))
	connect := func(database string, args ...string) *exec.Cmd {
		client := exec.Command(psql, append([]string{"-XAtq", "-F", "\t", "-P", "null=NULL", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-p", port, "-U", "ann", "-d", database}, args...)...)
		client.Env = append(os.Environ(), "PGPASSWORD="+Password, "PGCLIENTENCODING=UTF8")
		return client
	}
	h.serve(h.command(server, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-c", "timezone=Asia/Tokyo"), syscall.SIGQUIT, func() error {
		return connect("postgres", "-c", "CREATE DATABASE shop").Run()
	})
	return Database{t: t, URL: "jdbc:postgresql://127.0.0.1:" + port + "/shop", client: func() *exec.Cmd { return connect("shop") }}
}

// MariaDB starts MariaDB.
func MariaDB(t testing.TB) Database {
	server, client, dump := Find(t, "mariadbd", "/usr/sbin"), Find(t, "mariadb"), Find(t, "mysqldump")
	h, port := newHome(t), freePorts(t, 1)[0]
	settings := []string{"--no-defaults", "--datadir=" + h.folder + "/data", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"}
	Output(t, h.command(Find(t, "mariadb-install-db"), append(settings, "--skip-test-db", "--skip-name-resolve", "--auth-root-authentication-method=socket")...))
	setup := h.write("setup.sql", "CREATE DATABASE shop CHARACTER SET utf8mb4;\nCREATE USER ann IDENTIFIED BY "+quoted(Password)+";\nGRANT ALL ON *.* TO ann;\n")
	connect := func(program string, args ...string) *exec.Cmd {
		return exec.Command(program, append([]string{"--no-defaults", "--default-character-set=utf8mb4", "-h127.0.0.1", "-P" + port, "-uann", "-p" + Password}, args...)...)
	}
	settings = append(settings, "--bind-address=127.0.0.1", "--port="+port, "--socket="+h.folder+"/socket", "--skip-name-resolve", "--init-file="+setup)
	h.serve(h.command(server, settings...), os.Kill, func() error { return connect(client, "shop", "-e", "SELECT 1").Run() })
	return Database{
		t: t, URL: "jdbc:mysql://127.0.0.1:" + port + "/shop",
		client: func() *exec.Cmd { return connect(client, "-NBn", "shop") }, dump: func() *exec.Cmd { return connect(dump, "shop") },
	}
}
