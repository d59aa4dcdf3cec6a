package schedule

import (
	"errors"
	"slices"
	"testing"
	"time"

	"skep/sql/sqlerr"
)

func TestPoliciesShareTheSlots(t *testing.T) {
	for name, c := range map[string]struct {
		config Config
		want   [3]int
	}{
		"fifo":           {Config{Policy: FIFO}, [3]int{12, 0, 0}},
		"fair, by user":  {Config{}, [3]int{3, 3, 6}},
		"weights":        {Config{Queues: []Queue{{Name: "bob", Weight: 2}}}, [3]int{2, 2, 8}},
		"minimum":        {Config{Queues: []Queue{{Name: "bi", MinSlots: 10, Users: []string{"bob"}}}}, [3]int{1, 1, 10}},
		"running jobs":   {Config{Queues: []Queue{{Name: "ann", MaxRunningJobs: 1}}}, [3]int{6, 0, 6}},
		"capacity":       {Config{Policy: Capacity, Queues: []Queue{{Name: "default", Weight: 75}, {Name: "b", Weight: 25, Users: []string{"bob"}}}}, [3]int{9, 0, 3}},
		"capacity's cap": {Config{Policy: Capacity, Queues: []Queue{{Name: "default", MaxPercent: 50}}}, [3]int{6, 0, 0}},
	} {
		s := simulate(t, c.config, 3, 4)
		jobs := []*Job{s.submit("ann", "", 1000), s.submit("ann", "", 1000), s.submit("bob", "", 1000)}
		for range 10 {
			s.step()
		}
		if got := [3]int{jobs[0].busy, jobs[1].busy, jobs[2].busy}; got != c.want {
			t.Errorf("%s: slots %v, want %v", name, got, c.want)
		}
	}
}

func TestADashboardQueryDoesNotWaitBehindLongTasks(t *testing.T) {
	s := simulate(t, Config{}, 2, 2)
	etl := s.submit("etl", "", 100)
	s.duration = func(a *Attempt) time.Duration {
		if a.Stage.job == etl {
			return time.Minute
		}
		return 10 * time.Millisecond
	}
	s.step()
	if s.runUntilComplete(s.submit("etl", "", 4)); s.clock > 200*time.Millisecond {
		t.Fatalf("it ended at %v", s.clock)
	}
}

func TestTheCapacityPolicyRefusesUnknownQueues(t *testing.T) {
	if _, err := New(Config{Policy: Capacity, Queues: []Queue{{Name: "a"}}}).Submit("ann", "b"); !sqlerr.HasCode(err, sqlerr.UndefinedObject) {
		t.Fatalf("got %v", err)
	}
}

func TestAFailingWorkerIsSetAside(t *testing.T) {
	s := simulate(t, Config{}, 3, 1)
	s.finish = func(a *Attempt) {
		if a.Worker == "w0" {
			s.Failed(a, Failure{Err: errors.New("bad disk")})
		} else {
			s.Succeeded(a, true)
		}
	}
	job := s.submit("ann", "", 200)
	if s.runUntilComplete(job); job.Err != nil || job.Stages[0].Counts.Failed > 6 {
		t.Fatalf("%v, %+v", job.Err, job.Stages[0].Counts)
	}
}

func TestATaskWithSideEffectsRunsOnce(t *testing.T) {
	s := simulate(t, Config{}, 3, 1)
	job, _ := s.Submit("ann", "")
	stage := s.AddStage(job, StageSpec{Hosts: make([][]string, 2), SideEffects: true})
	s.duration = func(a *Attempt) time.Duration { return time.Duration(a.Task) * time.Minute }
	for range 100 {
		s.step()
	}
	s.RemoveWorker(s.launches[slices.IndexFunc(s.launches, func(a *Attempt) bool { return a.Task == 1 })].Worker)
	if s.step(); job.Err == nil || stage.Counts.Attempts != 2 {
		t.Fatalf("%v, %+v", job.Err, stage.Counts)
	}
}

func TestAJobWithoutWorkersFailsInTheEnd(t *testing.T) {
	s := simulate(t, Config{}, 0, 0)
	job := s.submit("ann", "", 1)
	if s.runUntilComplete(job); !errors.Is(job.Err, errNoWorkers) || s.clock < 30*time.Second {
		t.Fatalf("%v at %v", job.Err, s.clock)
	}
}

func TestADrainingWorkerIsTheLastResort(t *testing.T) {
	s := simulate(t, Config{}, 2, 1)
	s.SetDraining("w0", true)
	for _, want := range []string{"w1", "w0"} {
		s.launches = nil
		s.runUntilComplete(s.submit("ann", "", 5))
		if slices.ContainsFunc(s.launches, func(a *Attempt) bool { return a.Worker != want }) {
			t.Fatalf("a task did not run on %s", want)
		}
		s.RemoveWorker("w1")
	}
}

func TestLargeJobsQueueForMemoryAndSmallOnesDoNot(t *testing.T) {
	s := simulate(t, Config{}, 2, 2)
	var large []*Job
	for range 5 {
		job, _ := s.Submit("etl", "")
		job.MemoryShare = 0.3
		s.AddStage(job, StageSpec{Hosts: make([][]string, 100)})
		large = append(large, job)
	}
	s.runUntilComplete(s.submit("etl", "", 2))
	for i, job := range large {
		if started := job.Stages[0].Counts.Attempts > 0; started != (i < 3) {
			t.Errorf("job %d: started is %v", i, started)
		}
	}
	if s.runUntilComplete(large[4]); large[4].Err != nil {
		t.Error(large[4].Err)
	}
}
