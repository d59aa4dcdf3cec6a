package program

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"skep/exec/files"
)

// inlineStore finds a file's bytes in its locator.
type inlineStore struct {
	files.Store
	opened atomic.Int64
}

type inlineFile struct{ *bytes.Reader }

func (inlineFile) Close() error { return nil }

func (s *inlineStore) Open(_ context.Context, file files.Ref) (files.Reader, error) {
	s.opened.Add(1)
	return inlineFile{bytes.NewReader(file.Locator)}, nil
}

func inline(name, contents string) File {
	return File{Name: name, Archive: unpackerFor(name) != nil, Parts: []Part{{Ref: files.Ref{Path: name, Identity: contents, Size: int64(len(contents)), Locator: []byte(contents)}}}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func run(t *testing.T, host *Host, shipped []File, args ...string) (string, error) {
	folder, err := host.NewFolder(t.Context(), shipped)
	if err != nil {
		return "", err
	}
	defer folder.Close()
	var out strings.Builder
	err = folder.Run(t.Context(), Command{Args: args, Env: []string{"GIVEN=yes"}, Stdout: &out})
	return out.String(), err
}

func TestEnvironmentAndFailure(t *testing.T) {
	t.Setenv("SKEP_PASSWORD", "secret")
	out, err := run(t, NewHost(t.TempDir(), nil), nil, "sh", "-c", `echo "$GIVEN-$SKEP_PASSWORD"; seq 100000 >&2; exit 3`)
	failure, ok := errors.AsType[*Failure](err)
	if out != "yes-\n" || !ok || failure.Status != 3 || !strings.HasSuffix(failure.Stderr, "100000") || len(failure.Stderr) > maxErrorBytes+3 {
		t.Fatalf("got %q, %v", out, err)
	}
}

func TestShippedScriptsRunHoweverTheyWereSaved(t *testing.T) {
	host := NewHost(t.TempDir(), &inlineStore{})
	for _, script := range []string{"#!/bin/sh\necho $1", "echo $1", "#!/bin/sh\r\necho $1", "#!/usr/bin/env sh\r\necho $1"} {
		if out, err := run(t, host, []File{inline("cat", script)}, "cat", "mine"); out != "mine\n" || err != nil {
			t.Errorf("%q gave %q, %v", script, out, err)
		}
	}
}

func TestAFileIsFetchedOnce(t *testing.T) {
	store := &inlineStore{}
	host, shipped := NewHost(t.TempDir(), store), []File{inline("data", "kept")}
	var tasks sync.WaitGroup
	for range 8 {
		tasks.Go(func() {
			if out, err := run(t, host, shipped, "cat", "data"); out != "kept" || err != nil {
				t.Errorf("got %q, %v", out, err)
			}
		})
	}
	if tasks.Wait(); store.opened.Load() != 1 {
		t.Errorf("fetched %d times", store.opened.Load())
	}
	must(run(t, host, shipped, "sh", "-c", "chmod u+w data; echo spoiled >> data"))
	if out := must(run(t, host, shipped, "cat", "data")); out != "kept" {
		t.Errorf("a later task read %q", out)
	}
}

func tarOf(headers ...tar.Header) File {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, header := range headers {
		must(0, archive.WriteHeader(&header))
		must(archive.Write([]byte("text")[:header.Size]))
	}
	must(0, archive.Close())
	return inline("a.tar", buffer.String())
}

func TestArchives(t *testing.T) {
	outside := t.TempDir()
	host := NewHost(t.TempDir(), &inlineStore{})
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	must(io.WriteString(must(archive.Create("d/z")), "zip"))
	must(0, archive.Close())
	good := tarOf(tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./d/f", Size: 4}, tar.Header{Name: "l", Typeflag: tar.TypeSymlink, Linkname: "d/f"})
	if out, err := run(t, host, []File{good, inline("b.zip", zipped.String())}, "cat", "a.tar/l", "b.zip/d/z"); out != "textzip" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
	for i, bad := range []File{
		tarOf(tar.Header{Name: "../up", Size: 4}), tarOf(tar.Header{Name: outside + "/f", Size: 4}), inline("c.zip", "no archive"),
		tarOf(tar.Header{Name: "l", Typeflag: tar.TypeSymlink, Linkname: outside}, tar.Header{Name: "l/f", Size: 4}),
	} {
		if _, err := run(t, host, []File{bad}, "true"); err == nil || len(must(os.ReadDir(outside))) > 0 {
			t.Errorf("archive %d: %v", i, err)
		}
	}
}

// family prints the ids of a child, of one in a session of its own, and of itself.
const family = `sleep 600 & a=$!; setsid sleep 600 & echo $a $! $$; exec sleep 600`

func awaitGone(t *testing.T, ids string) {
	t.Helper()
	if len(strings.Fields(ids)) == 0 {
		t.Fatal("the program printed no process ids")
	}
	for _, id := range strings.Fields(ids) {
		for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
			if state, err := os.ReadFile(filepath.Join("/proc", id, "stat")); err != nil || strings.Contains(string(state), ") Z ") {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("process %s is left: %s", id, state)
			}
		}
	}
}

func TestNoProcessIsLeft(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it looks in /proc")
	}
	if root := os.Getenv("SKEP_TEST_WORKER"); root != "" {
		t.Fatal(must(NewHost(root, nil).NewFolder(t.Context(), nil)).Run(t.Context(), Command{Args: []string{"sh", "-c", family}, Stdout: os.Stdout}))
	}
	host := NewHost(t.TempDir(), nil)
	awaitGone(t, must(run(t, host, nil, "sh", "-c", "sleep 600 & echo $!")))

	folder := must(host.NewFolder(t.Context(), nil))
	defer folder.Close()
	if err := folder.Run(t.Context(), Command{Args: []string{"sleep", "600"}, Timeout: 20 * time.Millisecond}); !errors.Is(err, ErrTimeout) {
		t.Errorf("got %v", err)
	}
	reader, writer := io.Pipe()
	process := must(folder.Start(t.Context(), Command{Args: []string{"sh", "-c", family}, Stdout: writer}))
	ids := must(bufio.NewReader(reader).ReadString('\n'))
	process.Kill()
	awaitGone(t, ids)

	worker := exec.Command(os.Args[0], "-test.run=^TestNoProcessIsLeft$")
	worker.Env = append(os.Environ(), "SKEP_TEST_WORKER="+t.TempDir())
	out := must(worker.StdoutPipe())
	must(0, worker.Start())
	ids = must(bufio.NewReader(out).ReadString('\n'))
	must(0, worker.Process.Kill())
	_ = worker.Wait() // It was killed.
	awaitGone(t, ids)
}

func TestOutdatedFilesLeaveTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := t.TempDir()
		host := NewHost(root, &inlineStore{})
		everything := func(_ context.Context, visits []files.Visit) []files.Visit { return visits }
		must(host.NewFolder(t.Context(), []File{inline("idle", "1")})).Close()
		busy := must(host.NewFolder(t.Context(), []File{inline("busy", "2")}))
		defer busy.Close()
		time.Sleep(2 * idleGrace)
		host.Sweep(t.Context(), everything)
		if kept := must(filepath.Glob(root + "/shipped-*")); len(kept) != 1 || string(must(os.ReadFile(kept[0]))) != "2" {
			t.Fatalf("the cache has %v", kept)
		}
	})
}
