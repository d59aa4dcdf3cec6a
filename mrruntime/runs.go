package mrruntime

import (
	"cmp"
	"context"
)

// runWindowBytes is how much of a run is fetched at once. A merge holds that much of each.
const runWindowBytes = 256 << 10

// run implements Run.
type run struct {
	task      *task
	from      source
	partition int
	// window holds the blocks from first on, if they are on another worker.
	window []encodedBlock
	first  int
}

func (t *task) Runs(input int) (runs []Run) {
	assigned := t.assigned.Inputs[input]
	for _, from := range assigned.Sources {
		runs = append(runs, &run{task: t, from: from, partition: assigned.Partition})
	}
	return runs
}

func (r *run) Len() int { return r.from.Blocks }

func (r *run) Read(index int) (block Block, err error) {
	t := r.task
	if r.from.Address == t.worker.config.Node.Address() {
		block, err = t.readBlock(fetchers{}, r.from, r.partition, index)
	} else {
		block, err = r.fetch(index)
	}
	if err != nil {
		return nil, t.inputFailed(r.from, err)
	}
	return block, t.ctx.Err()
}

func (r *run) fetch(index int) (Block, error) {
	t := r.task
	if index < r.first || index >= r.first+len(r.window) {
		ctx, cancel := context.WithTimeout(t.ctx, t.worker.config.FetchTimeout)
		defer cancel()
		request := fetchRequest{Job: t.assigned.Job, Partition: r.partition, Sources: []source{r.from}, Skip: index, Bytes: runWindowBytes}
		response, err := fetchMethod.Call(ctx, t.worker.config.Node, r.from.Address, request)
		if len(response.Blocks) == 0 {
			return nil, cmp.Or(err, errOutputGone)
		}
		r.window, r.first = response.Blocks, index
	}
	encoded := r.window[index-r.first]
	t.AddCounter(CounterFetchedBytes, int64(len(encoded.Data)))
	return encoded.decode(t.job.kind)
}
