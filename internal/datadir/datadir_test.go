package datadir

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestAFolderHasOneOwnerOneClusterAndAKnownFormat(t *testing.T) {
	path := t.TempDir() + "/new/data"
	first, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path); !errors.Is(err, ErrInUse) {
		t.Errorf("a second owner got %v", err)
	}
	if err := errors.Join(first.JoinCluster("one"), first.Close()); err != nil {
		t.Fatal(err)
	}
	again, err := Open(path)
	if err != nil || again.NodeID() != first.NodeID() || again.JoinCluster("one") != nil || again.JoinCluster("two") == nil {
		t.Fatalf("reopened as %+v, %v", again, err)
	}
	if err := errors.Join(again.Close(), os.WriteFile(again.Path(identityFile), []byte(`{"format":99}`), 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path); !strings.Contains(fmt.Sprint(err), "format 99") {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestANewFolderMayHoldACertificateAndSettings(t *testing.T) {
	path := t.TempDir()
	for _, name := range []string{"tls.crt", "tls.key", "skep.toml", "serve.log", ".DS_Store", "lost+found"} {
		if err := os.WriteFile(path+"/"+name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	dir, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	if IsWorkers(path) || dir.JoinCluster("one") != nil || !IsWorkers(path) {
		t.Error("a folder is a worker's once it has joined without a journal")
	}
}
