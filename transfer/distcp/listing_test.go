package distcp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAListingIsBounded(t *testing.T) {
	folder := t.TempDir()
	if err := os.MkdirAll(filepath.Join(folder, "a", "b"), 0o700); err != nil {
		t.Fatal(err)
	}
	for most, refused := range map[int]bool{2: true, 3: false} {
		l := lister{most: most}
		top, err := l.stat("file://" + folder)
		if err == nil {
			err = l.walk(tree{}, "", top, nil)
		}
		if strings.Contains(fmt.Sprint(err), "files are listed") != refused || !refused && err != nil {
			t.Errorf("with room for %d: %v", most, err)
		}
	}
}
