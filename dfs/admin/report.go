package admin

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"skep/dfs"
	"skep/internal/bytesize"
	"skep/internal/roster"
)

func exactSize(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d (%d B)", bytes, bytes)
	}
	return fmt.Sprintf("%d (%sB)", bytes, bytesize.Format(bytes))
}

func percent[N int | int64](part, whole N) float64 {
	return 100 * float64(part) / float64(max(1, whole))
}

var reportSections = []struct {
	flag, title string
	includes    func(dfs.WorkerCensus) bool
}{
	{"-live", "Live", func(w dfs.WorkerCensus) bool { return w.Health != roster.Dead }},
	{"-dead", "Dead", func(w dfs.WorkerCensus) bool {
		return w.Health == roster.Dead && (w.Blocks > 0 || !w.Replaced && !w.Retired)
	}},
	{"-decommissioning", "Decommissioning", func(w dfs.WorkerCensus) bool { return w.Retiring && !w.Retired }},
}

func report(s *session, flags []string) error {
	for _, flag := range flags {
		if !slices.Contains([]string{"-live", "-dead", "-decommissioning"}, flag) {
			return fmt.Errorf("illegal option %s", flag)
		}
	}
	j := s.fs.Journal()
	view, err := j.Sync(s.ctx)
	if err != nil {
		return err
	}
	census, err := s.fs.TakeCensus(view)
	if err != nil {
		return err
	}
	if dfs.InSafeMode(view) {
		s.printf("Safe mode is ON\n")
	}
	stored, space := s.fs.Space()
	s.printf("Configured Capacity: %s\nPresent Capacity: %s\nDFS Remaining: %s\nDFS Used: %s\nDFS Used%%: %.2f%%\n",
		exactSize(space.Total), exactSize(stored+space.Free), exactSize(space.Free), exactSize(stored), percent(stored, stored+space.Free))
	s.printf("Replicated Blocks:\n\tUnder replicated blocks: %d\n\tBlocks with corrupt replicas: %d\n\tMissing blocks: %d\n",
		census.UnderReplicated, census.WithDamage, census.Lost)
	s.printf("\n-------------------------------------------------\nCluster: %s\nMasters (%d):\n", j.ClusterID(), len(j.Members()))
	for _, master := range j.Members() {
		role := "follower"
		if master.Address == j.Leader() {
			role = "leader"
		}
		s.printf("\t%s (%s)\n", master.Address, role)
	}
	for _, section := range reportSections {
		workers := slices.DeleteFunc(slices.Clone(census.Workers), func(w dfs.WorkerCensus) bool { return !section.includes(w) })
		if slices.Contains(flags, section.flag) || len(flags) == 0 && len(workers) > 0 {
			s.printf("\n%s datanodes (%d):\n", section.title, len(workers))
			for _, worker := range workers {
				s.printWorker(worker)
			}
		}
	}
	return nil
}

func (s *session) printWorker(worker dfs.WorkerCensus) {
	status, contact := "Normal", "never"
	if worker.Retired {
		status = "Decommissioned"
	} else if worker.Retiring {
		status = "Decommission in progress"
	}
	if !worker.LastHeard.IsZero() {
		contact = worker.LastHeard.Format(time.UnixDate)
	}
	s.printf("\nName: %s (%s)\nRack: %s\nDecommission Status : %s\n", worker.Address, worker.ID, worker.Rack, status)
	s.printf("Configured Capacity: %s\nDFS Used: %s\nDFS Remaining: %s\nDFS Used%%: %.2f%%\n",
		exactSize(worker.Space.Total), exactSize(worker.Stored), exactSize(worker.Space.Free), percent(worker.Stored, worker.Space.Total))
	s.printf("Task Slots: %d\nHealth: %s\nLast contact: %s\nNum of Blocks: %d\n", worker.Slots, worker.Health, contact, worker.Blocks)
}

func printTopology(s *session, _ []string) error {
	racks := map[string][]roster.Worker{}
	for _, worker := range s.fs.Roster().Workers() {
		if worker.Health != roster.Dead {
			racks[worker.Rack] = append(racks[worker.Rack], worker)
		}
	}
	for _, rack := range slices.Sorted(maps.Keys(racks)) {
		s.printf("Rack: %s\n", rack)
		for _, worker := range racks[rack] {
			s.printf("   %s (%s)\n", worker.Address, worker.ID)
		}
		s.printf("\n")
	}
	return nil
}
