package skep_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the top-level folders from the top down. A package imports only its own folder and those of later rows.
var layers = [][]string{
	{"cmd", "examples"},
	{"server"},
	{"wire", "console", "workflow"},
	{"transfer", "pig"},
	{"engine"},
	{"planner", "mapreduce"},
	{"exec"},
	{"metastore", "mrruntime"},
	{"dfs"},
	{"internal"},
	{"sql"},
}

func folderOf(importPath string) string {
	folder, _, _ := strings.Cut(strings.TrimPrefix(importPath, "skep/"), "/")
	return folder
}

func layerOf(importPath string) int {
	return slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, folderOf(importPath)) })
}

func TestImportsRunOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./...").Output()
	if err != nil || len(listing) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := paths[0]
		if layerOf(importer) < 0 {
			t.Errorf("%s is in no layer", importer)
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, "skep/") && folderOf(imported) != folderOf(importer) && layerOf(imported) <= layerOf(importer) {
				t.Errorf("%s imports %s, which is not below it", importer, imported)
			}
		}
	}
}
