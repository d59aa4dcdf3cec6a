// Package node assembles one process's part of a cluster: the journal, the DFS and the MapReduce runtime, as a master, a
// worker or both. It knows nothing of SQL.
package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"skep/dfs"
	"skep/dfs/block"
	"skep/internal/datadir"
	"skep/internal/journal"
	"skep/internal/memory"
	"skep/internal/roster"
	"skep/internal/rpc"
	"skep/mrruntime"
	"skep/mrruntime/history"
	"skep/server/config"
)

// SecretVariable names the environment variable with the cluster's secret.
const SecretVariable = "SKEP_CLUSTER_SECRET"

const (
	beatsPerSilence   = 5
	lastUpkeepTimeout = 2 * time.Second
	orphanEvery       = 5 * time.Second
	// The scrubber waits a little after a start, so as not to slow it, and rests between passes.
	scrubDelay = 5 * time.Minute
	scrubRest  = 24 * time.Hour
)

// Options describes a node.
type Options struct {
	Config *config.Config
	Role   config.Role
	// Kinds makes the kinds of job. A cache that it registers with the budget gives way before shuffle output does.
	Kinds func(KindParts) map[string]mrruntime.Kind
	// BriefKind is the kind whose quick jobs are so many that the history bounds them apart.
	BriefKind string
	Logger    *slog.Logger
}

// KindParts is what a kind of job can be built on.
type KindParts struct {
	Files   dfs.Client
	Network *rpc.Node
	Budget  *memory.Budget
	Dir     *datadir.Dir
	// Every repeats some upkeep for as long as the node runs.
	Every func(time.Duration, func(context.Context))
}

// Node is a running node.
type Node struct {
	Dir    *datadir.Dir
	RPC    *rpc.Node
	Budget *memory.Budget
	// These three are nil on a node that is only a worker.
	Journal *journal.Journal
	FS      *dfs.FS
	Cluster *mrruntime.Master

	options Options
	store   *block.Store
	client  *block.Client
	agent   *roster.Agent

	workerMemory atomic.Int64

	started    bool
	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	// closers run in reverse order.
	closers []func() error
}

// Start returns once the node has joined its cluster, which it waits for as long as ctx allows.
func Start(ctx context.Context, options Options) (*Node, error) {
	if err := options.Config.Check(options.Role); err != nil {
		return nil, err
	}
	options.Logger = cmp.Or(options.Logger, slog.Default())
	// The last quarter is for garbage and for the buffers that nobody counts.
	counted := int64(cmp.Or(options.Config.Memory, config.DefaultMemory())) / 4 * 3
	n := &Node{options: options, RPC: rpc.Isolated(), Budget: memory.NewBudget(counted)}
	n.life, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := n.start(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	if ignored := options.Config.Ignored; len(ignored) > 0 {
		n.options.Logger.Warn("some of Hadoop's settings have no effect", "ignored", ignored)
	}
	n.started = true
	return n, nil
}

func (n *Node) start(ctx context.Context) (err error) {
	c, role := n.options.Config, n.options.Role
	if n.Dir, err = datadir.Open(c.Data); err != nil {
		return err
	}
	n.closers = append(n.closers, n.Dir.Close)
	if _, err := os.Stat(n.Dir.Path("blocks")); err == nil && role == config.Master {
		// The folder began under skep serve, and may hold the only replicas.
		n.options.Logger.Info("this master's folder holds blocks, so it is a worker too")
		role, n.options.Role = config.Serve, config.Serve
	}
	if c.RPC != "" {
		endpoint, err := rpc.Listen(c.RPC, os.Getenv(SecretVariable))
		if err != nil {
			return err
		}
		n.RPC, n.closers = endpoint.Node, append(n.closers, endpoint.Close)
	}
	if role.Is(config.Worker) {
		if n.store, err = block.OpenStore(block.StoreConfig{Dir: n.Dir, Node: n.RPC, Reserve: int64(c.Reserve)}); err != nil {
			return err
		}
		n.onClose(n.store.Close)
	}
	n.client = block.NewClient(block.ClientConfig{Node: n.RPC, Local: n.store, Masters: n.masters})
	if role.Is(config.Worker) {
		n.agent = roster.NewAgent(roster.AgentConfig{Dir: n.Dir, Node: n.RPC, Masters: n.firstMasters(), Rack: rackName(c.Rack), Vitals: n.vitals})
	}
	kinds := n.options.Kinds(KindParts{dfs.Client{Blocks: n.client}, n.RPC, n.Budget, n.Dir, n.every})
	if role.Is(config.Master) {
		err = n.startMaster(ctx, kinds)
	}
	if err == nil && role.Is(config.Worker) {
		err = n.startWorker(ctx, kinds)
	}
	return err
}

func (n *Node) onClose(closer func()) {
	n.closers = append(n.closers, func() error { closer(); return nil })
}

func addresses(names []string) (all []rpc.Address) {
	for _, name := range names {
		all = append(all, rpc.Address(name))
	}
	return all
}

func rackName(name string) string {
	if name == "" || name[0] == '/' {
		return name
	}
	return "/" + name
}

func (n *Node) firstMasters() []rpc.Address {
	if n.options.Role.Is(config.Master) {
		return []rpc.Address{n.RPC.Address()}
	}
	return addresses(n.options.Config.Join)
}

func (n *Node) masters() []rpc.Address {
	if n.options.Role.Is(config.Master) {
		return n.firstMasters()
	}
	return n.agent.Masters()
}

func (n *Node) members() (all []rpc.Address) {
	for _, member := range n.Journal.Members() {
		all = append(all, member.Address)
	}
	return all
}

func (n *Node) vitals() roster.Vitals {
	stored, space := n.store.Usage()
	return roster.Vitals{Slots: n.options.Config.Slots, Memory: n.Budget.Limit(), Stored: stored, Space: space}
}

func (n *Node) every(interval time.Duration, work func(context.Context)) {
	n.background.Go(func() {
		for rpc.Pause(n.life, interval) == nil {
			work(n.life)
		}
	})
}

func (n *Node) startMaster(ctx context.Context, kinds map[string]mrruntime.Kind) (err error) {
	c := n.options.Config
	if n.Journal, err = journal.Open(ctx, journal.Config{Dir: n.Dir, Node: n.RPC, Peers: addresses(c.Peers), Logger: n.options.Logger}); err != nil {
		return err
	}
	n.closers = append(n.closers, n.Journal.Close)
	workers := roster.New(roster.Config{Journal: n.Journal, SilentAfter: c.SilentAfter, DeadAfter: c.DeadAfter})
	n.FS = dfs.New(dfs.Config{
		Journal: n.Journal, Roster: workers, Client: n.client, Layout: c.Layout(), Upkeep: dfs.UpkeepConfig{TrashFor: c.Trash}, Logger: n.options.Logger,
	})
	pastJobs := history.Open(n.Dir.Path("history"), n.options.BriefKind)
	n.onClose(pastJobs.Close)
	n.Cluster = mrruntime.NewMaster(mrruntime.MasterConfig{Node: n.RPC, Kinds: kinds, Schedule: c.Schedule(), History: pastJobs, Masters: n.members})
	n.onClose(n.Cluster.Close)
	workers.Watch(n.workerChanged)
	n.every(c.SilentAfter/(2*beatsPerSilence), func(context.Context) { workers.Check() })
	n.background.Go(func() { n.FS.Upkeep(n.life) })
	// Clients that came before the first heartbeats would find nowhere to write.
	for deadline := time.Now().Add(2 * c.SilentAfter / beatsPerSilence); time.Now().Before(deadline) && err == nil; {
		if !slices.ContainsFunc(workers.Workers(), n.isAwaited) {
			break
		}
		err = rpc.Pause(ctx, 10*time.Millisecond)
	}
	return err
}

func (n *Node) isAwaited(worker roster.Worker) bool {
	return n.RPC.Address() != rpc.Local && worker.ID != n.Dir.NodeID() && worker.Health == roster.Silent && !worker.Retiring
}

// WorkerMemory is the budget of the smallest worker in service.
func (n *Node) WorkerMemory() int64 { return cmp.Or(n.workerMemory.Load(), n.Budget.Limit()) }

func (n *Node) workerChanged(worker roster.Worker) {
	smallest := int64(0)
	for _, other := range n.FS.Roster().Workers() {
		if other.Health == roster.Live {
			smallest = min(cmp.Or(smallest, other.Memory), other.Memory)
		}
	}
	n.workerMemory.Store(smallest)
	if worker.Health == roster.Live {
		n.Cluster.SetWorker(mrruntime.WorkerInfo{ID: worker.ID, Rack: worker.Rack, Address: worker.Address, Slots: worker.Slots, Incarnation: worker.Incarnation})
		n.Cluster.SetDraining(worker.ID, worker.Retiring)
	} else {
		n.Cluster.RemoveWorker(worker.ID)
	}
	if worker.ID != n.Dir.NodeID() && (!worker.LastHeard.IsZero() || worker.Health == roster.Dead && !worker.Replaced) {
		n.options.Logger.Info("a worker is "+worker.Health.String(), "worker", worker.Address, "id", worker.ID, "retiring", worker.Retiring)
	}
}

func (n *Node) startWorker(ctx context.Context, kinds map[string]mrruntime.Kind) error {
	c := n.options.Config
	worker, err := mrruntime.NewWorker(mrruntime.WorkerConfig{
		ID: n.Dir.NodeID(), Node: n.RPC, Kinds: kinds, Budget: n.Budget, Scratch: n.Dir.Path("scratch"), Reserve: int64(c.Reserve),
	})
	if err != nil {
		return err
	}
	n.onClose(worker.Close)
	if err := n.agent.Join(ctx); err != nil {
		return err
	}
	// The first answer named the other masters.
	if len(n.agent.Masters()) > len(n.firstMasters()) {
		_ = n.agent.Beat(ctx) // The next heartbeat makes up for a failure.
	}
	n.background.Go(func() { n.agent.Run(n.life, c.SilentAfter/beatsPerSilence) })
	n.every(orphanEvery, worker.CloseOrphans)
	n.background.Go(n.tendStore)
	return nil
}

func (n *Node) tendStore() {
	err := n.store.Measure(n.life)
	for pause := scrubDelay; n.life.Err() == nil; pause = scrubRest {
		if err != nil {
			n.options.Logger.Warn("cannot look through the replicas", "error", err)
		}
		if rpc.Pause(n.life, pause) == nil {
			err = n.store.Scrub(n.life, int64(n.options.Config.ScrubRate))
		}
	}
}

// Close stops the node, and gives up its folder.
func (n *Node) Close() (err error) {
	// A command that opens a folder for one statement may end before the first round of upkeep, every time.
	if n.started && n.RPC.Address() == rpc.Local && n.FS.HasGarbage() {
		ctx, cancel := context.WithTimeout(n.life, lastUpkeepTimeout)
		if err := n.FS.UpkeepOnce(ctx); err != nil {
			n.options.Logger.Debug("some garbage is left for the next start", "error", err)
		}
		cancel()
	}
	n.started = false
	n.stop()
	for i, closer := range slices.Backward(n.closers) {
		// Closing the journal and the network ends what the background waits for. It must be over before the folder,
		// which was opened first, has another owner.
		if i == 0 {
			n.background.Wait()
		}
		err = errors.Join(err, closer())
	}
	n.closers = nil
	return err
}
