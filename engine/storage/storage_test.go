package storage

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"skep/dfs"
	"skep/internal/rpc"
	"skep/sql/sqlerr"
)

func TestResolve(t *testing.T) {
	for location, want := range map[string]string{
		"data": "/user/ann/data", "/a/../b/": "/b", "hdfs://namenode:8020/a": "/a", "hdfs:/a": "/a",
		"file:///a//b": "file:///a/b", "FILE:/a": "file:///a", "file://localhost/a": "file:///a", "": "", "gopher://host/a": "",
	} {
		if got, err := Resolve(location, false, "ann"); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", location, got, err)
		}
	}
}

func TestAWorkerReadsItsMastersDisk(t *testing.T) {
	network := rpc.NewSimulated()
	master, worker := network.Attach("master"), network.Attach("worker")
	ServeDisk(master)
	name, content := filepath.Join(t.TempDir(), "file"), bytes.Repeat([]byte("0123456"), maxReadBytes/2)
	if err := os.WriteFile(name, content, 0o600); err != nil {
		t.Fatal(err)
	}
	entries, err := Lister{Master: master.Address()}.Match(diskScheme + filepath.Dir(name) + "/f*")
	if err != nil {
		t.Fatal(err)
	}
	store := NewStore(dfs.Client{}, worker)
	reader, err := store.Open(t.Context(), entries[0].Ref)
	if err != nil {
		t.Fatal(err)
	}
	got := make([]byte, len(content)-1)
	if _, err := reader.ReadAt(got, 1); err != nil || !bytes.Equal(got, content[1:]) {
		t.Errorf("the bytes differ: %v", err)
	}
	if err := os.WriteFile(name, content[1:], 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := reader.ReadAt(got[:1], 0); !sqlerr.HasCode(err, sqlerr.ObjectNotInPrerequisiteState) {
		t.Errorf("reading a file that has changed: %v", err)
	}
}
