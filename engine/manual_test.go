package engine

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"skep/internal/auth"
)

var sqlExample = regexp.MustCompile("(?s)```sql\n(.*?)```")

func TestTheManualsExamplesRun(t *testing.T) {
	for _, page := range []string{"sql.md", "access.md", "clients.md", "history.md"} {
		s := connect(t, newEngine(t), auth.Administrator, nil)
		examples := sqlExample.FindAllStringSubmatch(string(must(os.ReadFile("../docs/"+page))), -1)
		if len(examples) == 0 {
			t.Errorf("%s has no examples", page)
		}
		for _, example := range examples {
			s.run(example[1])
		}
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
