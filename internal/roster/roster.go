// Package roster knows a cluster's workers. Who they are is in the journal; whether they are alive, each master hears
// for itself from their heartbeats.
package roster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"skep/internal/codec"
	"skep/internal/journal"
	"skep/internal/rpc"
	"skep/internal/vfs"
)

const keyPrefix = "worker/"

// Health is what a master has heard of a worker.
type Health uint8

const (
	// Live workers get tasks and new blocks.
	Live Health = iota
	// Silent workers have missed a few heartbeats. Their tasks run elsewhere, but their replicas still count.
	Silent
	// Dead workers have been silent for long, or have been replaced. Their replicas are made again.
	Dead
)

func (h Health) String() string { return [...]string{"live", "silent", "dead"}[h] }

// Worker is a worker as a master sees it.
type Worker struct {
	Registration
	Vitals
	Health    Health
	LastHeard time.Time
	// ChangedAt is the commit that last changed the registration.
	ChangedAt journal.Index
}

// Registration is the durable part of a Worker.
type Registration struct {
	ID      string
	Address rpc.Address
	Rack    string
	// Retiring is set while the worker is being decommissioned, and afterwards.
	Retiring bool
	// Replaced is set once another worker has taken the address.
	Replaced bool
}

// Vitals is what each heartbeat tells.
type Vitals struct {
	// Incarnation changes when the process restarts.
	Incarnation string
	Slots       int
	Memory      int64
	// Stored counts the bytes of replicas. Space.Free leaves out the reserve.
	Stored int64
	Space  vfs.Space
}

// Config describes a Roster. Only Journal is required.
type Config struct {
	Journal                *journal.Journal
	Clock                  vfs.Clock
	SilentAfter, DeadAfter time.Duration
}

// Roster is one master's list of workers. It is safe for concurrent use.
type Roster struct {
	config  Config
	started time.Time

	mu      sync.RWMutex
	workers map[string]*Worker

	// announcing orders the calls to watchers.
	announcing sync.Mutex
	announced  map[string]announcement
	watchers   []func(Worker)
}

type announcement struct {
	Registration
	incarnation string
	health      Health
}

// New starts to answer heartbeats. The caller runs Check every so often.
func New(config Config) *Roster {
	config.Clock = cmp.Or[vfs.Clock](config.Clock, vfs.SystemClock{})
	config.SilentAfter = cmp.Or(config.SilentAfter, 5*time.Second)
	config.DeadAfter = max(cmp.Or(config.DeadAfter, time.Minute), config.SilentAfter)
	r := &Roster{config: config, started: config.Clock.Now(), workers: map[string]*Worker{}, announced: map[string]announcement{}}
	config.Journal.Subscribe(keyPrefix, r.apply)
	heartbeatMethod.Handle(config.Journal.Node(), r.serveHeartbeat)
	return r
}

func (r *Roster) apply(view *journal.View, changes []journal.Write) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, change := range changes {
		registration, err := codec.Decode[Registration](change.Value)
		if err != nil {
			slog.Error("cannot read a worker's registration", "key", change.Key, "error", err)
			continue
		}
		worker := cmp.Or(r.workers[registration.ID], &Worker{})
		worker.Registration, worker.ChangedAt = registration, view.Version(change.Key)
		r.workers[worker.ID] = worker
	}
}

func (r *Roster) judge(worker Worker, now time.Time) Worker {
	heard := !worker.LastHeard.IsZero()
	silence := now.Sub(cmp.Or(worker.LastHeard, r.started))
	switch {
	case worker.Replaced:
		worker.Health = Dead
	case heard && (silence < r.config.SilentAfter || worker.Address == r.config.Journal.Node().Address()):
		worker.Health = Live
	case silence < r.config.DeadAfter:
		worker.Health = Silent
	default:
		worker.Health = Dead
	}
	return worker
}

// Workers lists every worker that has ever joined, by ID.
func (r *Roster) Workers() []Worker {
	r.mu.RLock()
	defer r.mu.RUnlock()
	now, workers := r.config.Clock.Now(), make([]Worker, 0, len(r.workers))
	for _, id := range slices.Sorted(maps.Keys(r.workers)) {
		workers = append(workers, r.judge(*r.workers[id], now))
	}
	return workers
}

// Find returns a worker by ID. One that never joined is dead.
func (r *Roster) Find(id string) Worker {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if worker := r.workers[id]; worker != nil {
		return r.judge(*worker, r.config.Clock.Now())
	}
	return Worker{Registration: Registration{ID: id}, Health: Dead}
}

// Watch has Check call watch for each worker whose health, registration or incarnation has changed.
func (r *Roster) Watch(watch func(Worker)) {
	r.announcing.Lock()
	defer r.announcing.Unlock()
	r.watchers = append(r.watchers, watch)
	for _, worker := range r.Workers() {
		watch(worker)
	}
}

// Check tells the watchers what has changed.
func (r *Roster) Check() {
	r.announcing.Lock()
	defer r.announcing.Unlock()
	for _, worker := range r.Workers() {
		now := announcement{worker.Registration, worker.Incarnation, worker.Health}
		if r.announced[worker.ID] == now {
			continue
		}
		r.announced[worker.ID] = now
		for _, watch := range r.watchers {
			watch(worker)
		}
	}
}

func (r *Roster) serveHeartbeat(ctx context.Context, beat heartbeat) (welcome, error) {
	j := r.config.Journal
	reply := welcome{Cluster: j.ClusterID()}
	for _, master := range j.Members() {
		reply.Masters = append(reply.Masters, master.Address)
	}
	if beat.Cluster != reply.Cluster {
		// The worker binds its folder to the cluster before it is registered, or finds that it belongs to another.
		return reply, nil
	}
	known := r.Find(beat.ID)
	if known.Address != beat.Address || known.Rack != beat.Rack || known.Replaced {
		if err := j.Update(ctx, func(txn *journal.Txn) error { return register(txn, beat.Registration) }); err != nil {
			return reply, err
		}
	}
	r.mu.Lock()
	if worker := r.workers[beat.ID]; worker != nil {
		worker.Vitals, worker.LastHeard = beat.Vitals, r.config.Clock.Now()
	}
	r.mu.Unlock()
	if known.Health != Live || known.Incarnation != beat.Incarnation {
		r.Check()
	}
	return reply, nil
}

// rewrite passes each registration through change.
func rewrite(txn *journal.Txn, change func(*Registration)) error {
	for key, value := range txn.Scan(keyPrefix) {
		before, err := codec.Decode[Registration](value)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", key, err)
		}
		after := before
		if change(&after); after != before {
			txn.Put(key, codec.Encode(after))
		}
	}
	return nil
}

func register(txn *journal.Txn, joining Registration) error {
	if _, known := txn.Get(keyPrefix + joining.ID); !known {
		txn.Put(keyPrefix+joining.ID, codec.Encode(joining))
	}
	return rewrite(txn, func(worker *Registration) {
		if worker.ID == joining.ID {
			worker.Address, worker.Rack, worker.Replaced = joining.Address, joining.Rack, false
		} else if worker.Address == joining.Address {
			worker.Replaced = true
		}
	})
}

// SetRetiring starts or undoes the decommissioning of the worker with the given ID or address.
func (r *Roster) SetRetiring(ctx context.Context, name string, retiring bool) error {
	return r.config.Journal.Update(ctx, func(txn *journal.Txn) error {
		found := false
		err := rewrite(txn, func(worker *Registration) {
			if worker.ID == name || string(worker.Address) == name && !worker.Replaced {
				worker.Retiring, found = retiring, true
			}
		})
		if err == nil && !found {
			return fmt.Errorf("no worker has the ID or address %q", name)
		}
		return err
	})
}
