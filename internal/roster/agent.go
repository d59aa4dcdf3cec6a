package roster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"skep/internal/datadir"
	"skep/internal/rpc"
)

// DefaultRack is the rack of a worker that names none.
const DefaultRack = "/default-rack"

const heartbeatTimeout = 3 * time.Second

type heartbeat struct {
	Cluster string
	Registration
	Vitals
}

type welcome struct {
	Cluster string
	Masters []rpc.Address
}

var heartbeatMethod = rpc.Method[heartbeat, welcome]("roster.Heartbeat")

// AgentConfig describes a worker to its masters.
type AgentConfig struct {
	Dir  *datadir.Dir
	Node *rpc.Node
	// Masters are the ones to ask first. They name the others.
	Masters []rpc.Address
	Rack    string
	// Vitals measures the worker. The agent fills in the incarnation.
	Vitals func() Vitals
}

// Agent sends a worker's heartbeats to every master.
type Agent struct {
	config      AgentConfig
	incarnation string

	mu        sync.Mutex
	masters   []rpc.Address
	lastHeard time.Time
}

// NewAgent returns an agent that has not yet joined.
func NewAgent(config AgentConfig) *Agent {
	return &Agent{config: config, incarnation: rand.Text(), masters: config.Masters}
}

// Masters lists the masters that the worker knows of.
func (a *Agent) Masters() []rpc.Address {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.masters
}

// LastHeard is when a master last took a heartbeat.
func (a *Agent) LastHeard() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lastHeard
}

// Join returns once a master has registered the worker. It fails if the folder belongs to another cluster.
func (a *Agent) Join(ctx context.Context) error {
	for round := 0; ; round++ {
		err := a.Beat(ctx)
		if err == nil || errors.Is(err, errFolder) {
			return err
		}
		if round%100 == 30 {
			slog.Warn("waiting for a master", "cause", err)
		}
		if stopped := rpc.Pause(ctx, 100*time.Millisecond); stopped != nil {
			return fmt.Errorf("cannot join the cluster: %w: %w", err, stopped)
		}
	}
}

// Beat sends one heartbeat to each master, and succeeds if any takes it.
func (a *Agent) Beat(ctx context.Context) error {
	masters := a.Masters()
	failures := make([]error, len(masters))
	var group sync.WaitGroup
	for i, master := range masters {
		group.Go(func() { failures[i] = a.beat(ctx, master) })
	}
	group.Wait()
	if slices.Contains(failures, nil) {
		return nil
	}
	return errors.Join(failures...)
}

// Run sends heartbeats until the context ends. A master that hangs does not delay those to the others.
func (a *Agent) Run(ctx context.Context, interval time.Duration) {
	var group sync.WaitGroup
	defer group.Wait()
	for rpc.Pause(ctx, interval) == nil {
		group.Go(func() {
			if err := a.Beat(ctx); err != nil && ctx.Err() == nil {
				slog.Debug("no master took the heartbeat", "cause", err)
			}
		})
	}
}

var errFolder = errors.New("cannot join")

func (a *Agent) beat(ctx context.Context, master rpc.Address) error {
	ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
	defer cancel()
	dir := a.config.Dir
	beat := heartbeat{Cluster: dir.ClusterID(), Vitals: a.config.Vitals()}
	beat.Registration = Registration{ID: dir.NodeID(), Address: a.config.Node.Address(), Rack: cmp.Or(a.config.Rack, DefaultRack)}
	beat.Incarnation = a.incarnation
	reply, err := heartbeatMethod.Call(ctx, a.config.Node, master, beat)
	if err != nil {
		return err
	}
	if reply.Cluster != beat.Cluster {
		if err := dir.JoinCluster(reply.Cluster); err != nil {
			return fmt.Errorf("%w: %w", errFolder, err)
		}
		return a.beat(ctx, master)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastHeard = time.Now()
	// A master that has been cut off may know an old list, so its answer only ever adds to ours.
	for _, address := range reply.Masters {
		if !slices.Contains(a.masters, address) {
			a.masters = append(slices.Clone(a.masters), address)
		}
	}
	return nil
}
