package schedule

import (
	"container/heap"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"skep/internal/seeds"
)

// simulation plays the scheduler's surroundings: a clock, and workers whose attempts take time.
type simulation struct {
	*Scheduler
	t        testing.TB
	clock    time.Duration
	ends     endings
	duration func(*Attempt) time.Duration
	finish   func(*Attempt)
	onLaunch func(*Attempt)
	launches []*Attempt
}

type ending struct {
	at      time.Duration
	attempt *Attempt
}

type endings []ending

func (e endings) Len() int           { return len(e) }
func (e endings) Less(i, j int) bool { return e[i].at < e[j].at }
func (e endings) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *endings) Push(x any)        { *e = append(*e, x.(ending)) }
func (e *endings) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

func workerName(i int) string { return fmt.Sprint("w", i) }

func simulate(t testing.TB, config Config, workers, slots int) *simulation {
	s := &simulation{Scheduler: New(config), t: t, onLaunch: func(*Attempt) {}}
	s.duration = func(*Attempt) time.Duration { return 100 * time.Millisecond }
	s.finish = func(attempt *Attempt) { s.Succeeded(attempt, true) }
	s.SetTime(time.Unix(1, 0))
	for i := range workers {
		s.AddWorker(workerName(i), fmt.Sprint("rack", i/20), slots)
	}
	return s
}

func (s *simulation) submit(user, queue string, tasks int) *Job {
	job, err := s.Submit(user, queue)
	if err != nil {
		s.t.Fatal(err)
	}
	s.AddStage(job, StageSpec{Hosts: make([][]string, tasks)})
	return job
}

func (s *simulation) dispatch() {
	for _, attempt := range s.Dispatch().Launch {
		s.launches = append(s.launches, attempt)
		s.onLaunch(attempt)
		heap.Push(&s.ends, ending{s.clock + s.duration(attempt), attempt})
	}
}

// step runs to the next tick.
func (s *simulation) step() {
	s.dispatch()
	until := s.clock + 50*time.Millisecond
	for len(s.ends) > 0 && s.ends[0].at <= until {
		end := heap.Pop(&s.ends).(ending)
		s.clock = end.at
		s.SetTime(time.Unix(1, 0).Add(s.clock))
		s.finish(end.attempt)
		s.dispatch()
	}
	s.clock = until
	s.SetTime(time.Unix(1, 0).Add(s.clock))
	s.Tick()
	s.dispatch()
}

func (s *simulation) runUntilComplete(job *Job) {
	for !job.Complete() {
		if s.step(); s.clock > time.Hour {
			s.t.Fatal("the job is stuck")
		}
	}
}

// chaos runs a random DAG under random faults, and returns a trace of its launches. A task's value is a hash of the
// values that it read, with a random part if its stage is unrepeatable.
func chaos(t *testing.T, random *rand.Rand) (trace []string) {
	workers := 2 + random.IntN(6)
	s := simulate(t, Config{MaxAttempts: 8}, workers, 1+random.IntN(3))
	job, _ := s.Submit("ann", "")
	for number := range 1 + random.IntN(6) {
		spec := StageSpec{Hosts: make([][]string, random.IntN(15)), Unrepeatable: random.IntN(3) == 0}
		for input := range number {
			if random.IntN(2) == 0 {
				spec.Inputs = append(spec.Inputs, input)
			}
		}
		for i := 0; i < len(spec.Hosts) && spec.Inputs == nil; i++ {
			spec.Hosts[i] = []string{workerName(random.IntN(workers))}
		}
		s.AddStage(job, spec)
	}
	read, value, sources, gone := map[*Attempt]uint64{}, map[*Attempt]uint64{}, map[*Attempt][]*Attempt{}, map[*Attempt]bool{}
	inputsOf := func(st *Stage) (attempts []*Attempt, digest uint64) {
		hash := fnv.New64()
		for _, number := range st.Inputs {
			for task := range job.Stages[number].Hosts {
				attempts = append(attempts, job.Stages[number].Committed(task))
				fmt.Fprintln(hash, value[attempts[len(attempts)-1]])
			}
		}
		return attempts, hash.Sum64()
	}
	s.onLaunch = func(a *Attempt) {
		trace = append(trace, fmt.Sprint(s.clock, a.Stage.Number, a.Task, a.Worker))
		if sources[a], read[a] = inputsOf(a.Stage); slices.Contains(sources[a], nil) {
			t.Fatal("a task was launched before its inputs were complete")
		}
		if value[a] = read[a] + uint64(a.Task); a.Stage.Unrepeatable {
			value[a] = random.Uint64()
		}
	}
	s.duration = func(*Attempt) time.Duration {
		if random.IntN(30) == 0 {
			return 20 * time.Second
		}
		return time.Duration(1+random.IntN(300)) * time.Millisecond
	}
	s.finish = func(a *Attempt) {
		rival := a.Stage.Committed(a.Task)
		if at := slices.IndexFunc(sources[a], func(source *Attempt) bool { return gone[source] }); at >= 0 && random.IntN(2) == 0 {
			s.Failed(a, Failure{Kind: InputDamaged, Source: sources[a][at], Err: errors.New("gone")})
		} else if random.IntN(15) == 0 {
			s.Failed(a, Failure{Kind: Fault, Err: errors.New("fault")})
		} else if s.Succeeded(a, true) && (rival != nil || gone[a] && s.byID[a.Worker] != a.worker) {
			t.Fatal("a second attempt, or a zombie, committed")
		}
	}
	for faults := 5; !job.Complete(); s.step() {
		if s.clock > time.Hour {
			t.Fatal("the job is stuck")
		}
		if faults > 0 && len(s.launches) > 0 && random.IntN(10) == 0 {
			faults--
			victim, restart := s.launches[random.IntN(len(s.launches))], random.IntN(2) == 0
			for _, a := range s.launches {
				gone[a] = gone[a] || a == victim || restart && a.Worker == victim.Worker
			}
			if restart {
				s.AddWorker(victim.Worker, "rack", 2)
			}
		}
	}
	if job.Err != nil {
		t.Fatal(job.Err)
	}
	for _, st := range job.Stages {
		_, digest := inputsOf(st)
		for task := range st.Hosts {
			if read[st.Committed(task)] != digest {
				t.Fatalf("task %d of stage %d was computed from output that was taken back", task, st.Number)
			}
		}
	}
	for len(s.ends) > 0 {
		s.step()
	}
	if slices.ContainsFunc(s.workers, func(w *worker) bool { return w.busy != 0 }) {
		t.Fatal("a slot is still taken")
	}
	return trace
}

func TestSimulatedFaultsLeaveOneConsistentResultAndReplay(t *testing.T) {
	seeds.Each(t, 100, func(t *testing.T, random *rand.Rand) {
		seed := random.Uint64()
		if !slices.Equal(chaos(t, rand.New(rand.NewPCG(seed, 0))), chaos(t, rand.New(rand.NewPCG(seed, 0)))) {
			t.Fatal("the same seed gave other decisions")
		}
	})
}

func placeManyTasks(t testing.TB, tasks, workers int) Counts {
	random := rand.New(rand.NewPCG(1, 1))
	s := simulate(t, Config{}, workers, 8)
	s.duration = func(*Attempt) time.Duration { return time.Duration(500+random.IntN(500)) * time.Millisecond }
	job, _ := s.Submit("etl", "")
	hosts := make([][]string, tasks)
	for i := range hosts {
		hosts[i] = []string{workerName(random.IntN(workers)), workerName(random.IntN(workers)), workerName(random.IntN(workers))}
	}
	stage := s.AddStage(job, StageSpec{Hosts: hosts})
	s.runUntilComplete(job)
	return stage.Counts
}

func TestMostTasksRunWhereTheirDataIs(t *testing.T) {
	if counts := placeManyTasks(t, 5000, 50); counts.Attempts != 5000 || counts.NodeLocal < 4900 {
		t.Fatalf("%+v", counts)
	}
}

func BenchmarkPlace100000TasksOn1000Workers(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(placeManyTasks(b, 100_000, 1000).NodeLocal)/1000, "%local")
	}
}
