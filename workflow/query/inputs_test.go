package query

import (
	"testing"
	"time"

	"skep/workflow/recur"
)

func TestARunWaitsForOnlyTheNewestUpstream(t *testing.T) {
	midnight := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	edge := link{up: recur.Every(time.Second, midnight, time.UTC), down: recur.Every(recur.Day, midnight, time.UTC), upZone: time.UTC, downZone: time.UTC}
	if sources := edge.sources(midnight); len(sources) != maxSources || !sources[len(sources)-1].Equal(midnight) {
		t.Errorf("%d sources, up to %v", len(sources), sources[len(sources)-1])
	}
}
