package engine

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"skep/dfs"
	"skep/internal/auth"
)

var sqlExample = regexp.MustCompile("(?s)```sql\n(.*?)```")

// presumed makes what a page's examples take for granted.
var presumed = map[string]func(*testSession){
	"architecture.md": func(s *testSession) {
		s.run("CREATE TABLE sales (code INT, amount INT) PARTITIONED BY (dt DATE); CREATE TABLE products (code INT, brand TEXT, category TEXT)")
	},
	"loading.md": func(s *testSession) {
		for name, content := range map[string]string{"/inbox/a.csv": "day;n\n03/04/2024;1\n", "/logs/events.jsonl": `{"n": 1}`} {
			must(0, s.engine.config.FS.Create(s.t.Context(), dfs.System, name, strings.NewReader(content), dfs.CreateOptions{}))
		}
		s.run("INSERT OVERWRITE DIRECTORY '/lake/sales' STORED AS PARQUET SELECT 1 AS n")
	},
	"s3.md": func(s *testSession) { s.run("CREATE ROLE analysts") },
}

func TestTheManualsExamplesRun(t *testing.T) {
	for _, page := range must(filepath.Glob("../docs/*.md")) {
		examples := sqlExample.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1)
		// The engine alone has no scheduler, so package workflow runs that page.
		if page = filepath.Base(page); examples == nil || page == "scheduling.md" {
			continue
		}
		t.Run(page, func(t *testing.T) {
			s := connect(t, newEngine(t), auth.Administrator, nil)
			if prepare := presumed[page]; prepare != nil {
				prepare(s)
			}
			for _, example := range examples {
				// The DFS stands in for a bucket.
				s.run(strings.ReplaceAll(example[1], "s3://", "/"))
			}
		})
	}
}

func TestTheManualHasEverySettingForTests(t *testing.T) {
	manual := string(must(os.ReadFile("../docs/sql.md")))
	for _, known := range knownSettings {
		if strings.HasPrefix(known.summary, "for tests") && !strings.Contains(manual, "| `"+known.name+"` | `"+known.initial+"` |") {
			t.Errorf("docs/sql.md lacks %s", known.name)
		}
	}
}
