package pig

import (
	"fmt"
	"strings"
	"testing"
)

func TestCheckScript(t *testing.T) {
	for script, want := range map[string]string{
		"A = LOAD '$IN'; B = FILTER A BY $CONDITION;":            "<nil>",
		"A = LOAD '$IN'; B = FOREACH A GENERATE my.Udf($0);":     "my.Udf is not supported",
		"%default N 1\nA = LOAD 'x' AS (a); B = FILTER A BY $F;": "no field b",
	} {
		if got := fmt.Sprint(Tool{}.CheckScript(script, map[string]string{"F": "b > 1"})); !strings.Contains(got, want) {
			t.Errorf("%s: %s", script, got)
		}
	}
}
