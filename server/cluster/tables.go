// Package cluster shows the masters, workers, racks, capacity and queues as tables of the schema sys.
package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"skep/dfs"
	"skep/engine"
	"skep/internal/auth"
	"skep/internal/roster"
	"skep/mrruntime"
	"skep/sql/types"
)

// censusRest is how many times as long as it took a census is kept, since it looks at every block.
const censusRest = 20

type row = []types.Value

type source struct {
	fs   *dfs.FS
	jobs *mrruntime.Master

	mu         sync.Mutex
	census     dfs.Census
	freshUntil time.Time
}

// Tables are the system tables about the cluster. As with dfsadmin -report, only an administrator sees its machines.
func Tables(fs *dfs.FS, jobs *mrruntime.Master) []engine.SystemTable {
	s := &source{fs: fs, jobs: jobs}
	machines := func(name, summary, columns string, list func() ([]row, error)) engine.SystemTable {
		return engine.SystemTable{Name: name, Summary: summary, Columns: columns, Rows: func(_ context.Context, read engine.SystemRead) ([]row, error) {
			if !administers(read.User) {
				return nil, nil
			}
			return list()
		}}
	}
	return []engine.SystemTable{
		machines("masters", "the masters, for administrators", "master_id:text address:text role:text is_this:bool", s.masters),
		machines("workers", "the workers, for administrators",
			"worker_id:text address:text rack:text state:text last_heard:timestamptz slots:int4 memory_bytes:int8 blocks:int8 stored_bytes:int8 free_bytes:int8", s.workers),
		machines("racks", "the workers in service by rack, for administrators",
			"rack:text workers:int4 live_workers:int4 slots:int4 blocks:int8 stored_bytes:int8 free_bytes:int8", s.racks),
		{
			Name: "capacity", Summary: "one row: the cluster's slots, space and the health of its blocks", Rows: s.capacity,
			Columns: "live_workers:int4 slots:int4 stored_bytes:int8 free_bytes:int8 blocks:int8 under_replicated_blocks:int8 damaged_blocks:int8 lost_blocks:int8 safe_mode:bool",
		},
		{
			Name: "queues", Summary: "the queues, and this master's jobs in them", Rows: s.queues,
			Columns: "queue:text weight:float8 min_slots:int4 max_percent:float8 max_running_jobs:int4 users:text running_jobs:int4 waiting_jobs:int4 busy_slots:int4",
		},
	}
}

func administers(who auth.Principal) bool {
	return auth.Authorize(who, auth.Administer, auth.Object{}) == nil
}

func (s *source) takeCensus() (dfs.Census, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if started := time.Now(); started.After(s.freshUntil) {
		census, err := s.fs.TakeCensus(s.fs.Journal().View())
		if err != nil {
			return census, err
		}
		s.census, s.freshUntil = census, time.Now().Add(censusRest*time.Since(started))
	}
	return s.census, nil
}

func (s *source) masters() (rows []row, _ error) {
	j := s.fs.Journal()
	for _, master := range j.Members() {
		role := "follower"
		if master.Address == j.Leader() {
			role = "leader"
		}
		rows = append(rows, row{types.TextOrNull(master.ID), types.TextOrNull(master.Address), types.TextOrNull(role), types.BoolValue(master.ID == j.NodeID())})
	}
	return rows, nil
}

func stateOf(worker dfs.WorkerCensus) string {
	switch {
	case worker.Replaced:
		return "replaced"
	case worker.Retired:
		return "decommissioned"
	case worker.Retiring:
		return "decommissioning"
	}
	return worker.Health.String()
}

func (s *source) workers() (rows []row, _ error) {
	census, err := s.takeCensus()
	for _, w := range census.Workers {
		heard := types.NullValue
		if !w.LastHeard.IsZero() {
			heard = types.IntValue(w.LastHeard.UnixMicro())
		}
		rows = append(rows, row{
			types.TextOrNull(w.ID), types.TextOrNull(w.Address), types.TextOrNull(w.Rack), types.TextOrNull(stateOf(w)), heard, types.IntValue(w.Slots), types.IntValue(w.Memory), types.IntValue(w.Blocks), types.IntValue(w.Stored), types.IntValue(w.Space.Free),
		})
	}
	return rows, err
}

func (s *source) racks() (rows []row, _ error) {
	type rack struct {
		workers, live, slots, blocks int
		stored, free                 int64
	}
	census, err := s.takeCensus()
	racks := map[string]rack{}
	for _, w := range census.Workers {
		if w.Replaced || w.Retired {
			continue
		}
		r := racks[w.Rack]
		if r.workers++; w.Health == roster.Live {
			r.live, r.slots = r.live+1, r.slots+w.Slots
		}
		if w.Health != roster.Dead {
			r.blocks, r.stored, r.free = r.blocks+w.Blocks, r.stored+w.Stored, r.free+w.Space.Free
		}
		racks[w.Rack] = r
	}
	for _, name := range slices.Sorted(maps.Keys(racks)) {
		r := racks[name]
		rows = append(rows, row{types.TextOrNull(name), types.IntValue(r.workers), types.IntValue(r.live), types.IntValue(r.slots), types.IntValue(r.blocks), types.IntValue(r.stored), types.IntValue(r.free)})
	}
	return rows, err
}

func (s *source) capacity(_ context.Context, read engine.SystemRead) ([]row, error) {
	census, err := s.takeCensus()
	workers, slots := s.jobs.Capacity()
	stored, space := s.fs.Space()
	return []row{{
		types.IntValue(workers), types.IntValue(slots), types.IntValue(stored), types.IntValue(space.Free),
		types.IntValue(census.Blocks), types.IntValue(census.UnderReplicated), types.IntValue(census.WithDamage), types.IntValue(census.Lost), types.BoolValue(dfs.InSafeMode(read.State)),
	}}, err
}

func (s *source) queues(_ context.Context, read engine.SystemRead) (rows []row, _ error) {
	for _, q := range s.jobs.Queues() {
		users := ""
		if administers(read.User) {
			users = strings.Join(q.Users, ", ")
		} else if !q.Configured && q.Name != read.User.Name {
			// It would tell what another user is doing.
			continue
		}
		rows = append(rows, row{
			types.TextOrNull(q.Name), {Float: cmp.Or(q.Weight, 1)}, types.IntValue(q.MinSlots), {Float: cmp.Or(q.MaxPercent, 100)}, {Int: int64(q.MaxRunningJobs), Null: q.MaxRunningJobs == 0},
			types.TextOrNull(users), types.IntValue(q.RunningJobs), types.IntValue(q.WaitingJobs), types.IntValue(q.BusySlots),
		})
	}
	return rows, nil
}
