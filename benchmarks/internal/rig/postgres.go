package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// WithPostgres lends work the URL of a new PostgreSQL server on loopback, with the default settings.
func WithPostgres(work func(url string) error) error {
	folder, err := exec.Command("pg_config", "--bindir").Output()
	if err != nil {
		return fmt.Errorf("PostgreSQL must be installed: %w", err)
	}
	data, err := os.MkdirTemp("", "postgres-benchmark-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	// PostgreSQL refuses to run as root.
	const nobody = 65534
	attributes := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		attributes.Credential, err = &syscall.Credential{Uid: nobody, Gid: nobody}, os.Chown(data, nobody, nobody)
	}
	program := func(name string, args ...string) *exec.Cmd {
		command := exec.Command(filepath.Join(string(folder[:len(folder)-1]), name), append(args, "-D", data)...)
		command.Dir, command.SysProcAttr = data, attributes
		return command
	}
	port, portErr := FreePort()
	if err := errors.Join(err, portErr, program("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8").Run()); err != nil {
		return err
	}
	server := program("postgres", "-h", "127.0.0.1", "-p", fmt.Sprint(port), "-k", data)
	if err := server.Start(); err != nil {
		return err
	}
	defer func() { _, _ = server.Process.Signal(os.Interrupt), server.Wait() }()
	url := fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", port)
	if err := awaitLogin(url, time.Now()); err != nil {
		return err
	}
	return work(url)
}
