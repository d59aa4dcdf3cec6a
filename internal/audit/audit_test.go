package audit

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesArePrivateAndBounded(t *testing.T) {
	folder := t.TempDir()
	log, err := Open(filepath.Join(folder, FileName), slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	long := strings.Repeat("x", 4*maxStatementBytes)
	for range fileMegabytes << 20 / maxStatementBytes {
		log.Record(Entry{Event: Statement, Statement: long})
	}
	files, err := os.ReadDir(folder)
	if err != nil || len(files) != 2 {
		t.Fatalf("the folder holds %v: %v", files, err)
	}
	for _, file := range files {
		if info, err := file.Info(); err != nil || info.Mode() != 0o600 || info.Size() > fileMegabytes<<20 {
			t.Errorf("%v: %v", info, err)
		}
	}
}
