// Package testprogram starts, for tests, the real servers that Skep exchanges data with. Each listens on loopback, and
// ends with its test.
package testprogram

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

// Password is that of every server's user.
const Password = "p'a&ss w0rd-for-tests"

// Find looks for a program on the PATH and then by some patterns. If there is none it skips the test, or fails it under
// SKEP_TEST_REQUIRE_PROGRAMS.
func Find(t testing.TB, name string, patterns ...string) string {
	t.Helper()
	if found, err := exec.LookPath(name); err == nil {
		return found
	}
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(filepath.Join(pattern, name)); found != nil {
			return slices.Max(found)
		}
	}
	if os.Getenv("SKEP_TEST_REQUIRE_PROGRAMS") != "" {
		t.Fatalf("%s is not installed", name)
	}
	t.Skipf("%s is not installed", name)
	return ""
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// freePorts finds ports that nothing listens on.
func freePorts(t testing.TB, count int) (ports []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// home is a server's folder. The databases refuse to run as root, so for root it belongs to nobody.
type home struct {
	t      testing.TB
	folder string
	user   *syscall.Credential
}

func newHome(t testing.TB) home {
	folder, err := os.MkdirTemp("", "skep-test-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(folder)) })
	h := home{t: t, folder: folder}
	if os.Geteuid() == 0 {
		const nobody = 65534
		h.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		check(t, os.Chown(folder, nobody, nobody))
	}
	return h
}

func (h home) write(name, content string) string {
	name = filepath.Join(h.folder, name)
	check(h.t, os.WriteFile(name, []byte(content), 0o644))
	return name
}

func (h home) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.SysProcAttr = h.folder, &syscall.SysProcAttr{Credential: h.user}
	return command
}

// serve starts a server, and returns when ready succeeds.
func (h home) serve(server *exec.Cmd, stop os.Signal, ready func() error) {
	var log bytes.Buffer
	server.Stdout, server.Stderr = &log, &log
	check(h.t, server.Start())
	ended := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(ended)
	}()
	end := func() {
		_ = server.Process.Signal(stop)
		<-ended
	}
	h.t.Cleanup(end)
	for deadline := time.After(2 * time.Minute); ; {
		err := ready()
		if err == nil {
			return
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-ended:
		case <-deadline:
		}
		end()
		h.t.Fatalf("%s did not start: %v\n%s", server.Path, err, &log)
	}
}

// Output runs a command that must succeed.
func Output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var messages bytes.Buffer
	command.Stderr = &messages
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", command.Args, err, output, &messages)
	}
	return string(bytes.TrimSpace(output))
}
