package mrruntime

import (
	"slices"
	"strings"
	"testing"

	"skep/mrruntime/history"
)

func TestWhatIsKeptOfAJobHasItsFailures(t *testing.T) {
	log := strings.Repeat("x", maxLogBytes)
	attempts := append(slices.Repeat([]history.Attempt{{State: history.Succeeded, Log: log}}, 2*maxAttempts), history.Attempt{State: history.Failed, Log: log})
	kept, logs := bounded(attempts), 0
	for _, attempt := range kept {
		if attempt.Log == log {
			logs += len(log)
		}
	}
	if last := kept[len(kept)-1]; len(kept) != maxAttempts || logs != maxJobLogBytes || last.State != history.Failed || last.Log != log {
		t.Errorf("%d attempts with %d bytes of logs; the last is %s", len(kept), logs, last.State)
	}
}
