package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Phases gives the progress, from 0 to 1, of the stages that read files and of those that read other stages.
func (d Detail) Phases() (mapping, reducing float64) {
	var done, tasks [2]float64
	for _, stage := range d.Stages {
		phase := 0
		if strings.HasPrefix(stage.Name, "Reducer") {
			phase = 1
		}
		done[phase] += stage.Progress * float64(stage.Tasks)
		tasks[phase] += float64(stage.Tasks)
	}
	if mapping = 1; tasks[0] > 0 {
		mapping = done[0] / tasks[0]
	}
	return mapping, done[1] / max(tasks[1], 1)
}

// ProgressLine is how Hadoop shows a running job.
func (d Detail) ProgressLine() string {
	mapping, reducing := d.Phases()
	return fmt.Sprintf("map %d%% reduce %d%%", int(100*mapping+1e-9), int(100*reducing+1e-9))
}

// CounterLines lists the counters under their groups.
func (d Detail) CounterLines() string {
	var lines strings.Builder
	groups, count := d.Counters(), 0
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(&lines, "\t%s\n", group)
		for _, name := range slices.Sorted(maps.Keys(groups[group])) {
			fmt.Fprintf(&lines, "\t\t%s=%d\n", name, groups[group][name])
			count++
		}
	}
	return fmt.Sprintf("Counters: %d\n%s", count, &lines)
}
