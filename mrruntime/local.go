package mrruntime

import (
	"cmp"
	"runtime"

	"skep/internal/memory"
	"skep/internal/rpc"
	"skep/internal/vfs"
)

// LocalConfig describes a cluster of one process. Only Kinds is required.
type LocalConfig struct {
	Kinds map[string]Kind
	// Budget is 1 GiB by default, and Slots the number of processors.
	Budget *memory.Budget
	Slots  int
	// Disk takes the shuffle files. By default it is a new simulated one.
	Disk *vfs.Memory
}

// Local is a master and a worker in this process.
type Local struct {
	*Master
	worker *Worker
}

// NewLocal starts a cluster of one process.
func NewLocal(config LocalConfig) (*Local, error) {
	const id = "local"
	node := rpc.Isolated()
	settings := WorkerConfig{ID: id, Node: node, Kinds: config.Kinds, Budget: cmp.Or(config.Budget, memory.NewBudget(1<<30))}
	settings.Disk, settings.Scratch = cmp.Or(config.Disk, vfs.NewMemory()), "/scratch"
	worker, err := NewWorker(settings)
	if err != nil {
		return nil, err
	}
	master := NewMaster(MasterConfig{Node: node, Kinds: config.Kinds})
	master.SetWorker(WorkerInfo{ID: id, Address: node.Address(), Slots: cmp.Or(config.Slots, runtime.GOMAXPROCS(0))})
	return &Local{master, worker}, nil
}

// Close stops the cluster.
func (l *Local) Close() {
	l.Master.Close()
	l.worker.Close()
}
