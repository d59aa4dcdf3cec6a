package mrruntime

import (
	"context"
	"errors"

	"skep/internal/rpc"
)

const (
	// A response grows to fetchBytes, or to its share of prefetchBytes if a task reads from many workers.
	fetchBytes    = 512 << 10
	prefetchBytes = 32 << 20
)

var errOutputGone = errors.New("the worker no longer has it")

func (w *Worker) storedBlock(j *workerJob, from source, partition, index int) (Block, encodedBlock, error) {
	w.mu.Lock()
	out := j.outputs[from.Attempt]
	w.mu.Unlock()
	if out == nil {
		return nil, encodedBlock{}, errOutputGone
	}
	return out.get(from.Output, partition, index)
}

// serveFetch returns a failure only when it comes first, so that the reader knows which source it belongs to.
func (w *Worker) serveFetch(_ context.Context, request fetchRequest) (response fetchResponse, _ error) {
	j := w.enter(request.Job, nil)
	if j == nil {
		return response, errOutputGone
	}
	defer w.leave(j)
	size, first := 0, request.Skip
	for _, from := range request.Sources {
		for index := first; index < from.Blocks; index++ {
			block, encoded, err := w.storedBlock(j, from, request.Partition, index)
			if block != nil {
				encoded, err = encode(block)
			}
			if err != nil && len(response.Blocks) == 0 {
				return response, err
			}
			if err != nil {
				return response, nil
			}
			response.Blocks = append(response.Blocks, encoded)
			if size += len(encoded.Data); size >= request.Bytes {
				return response, nil
			}
		}
		first = 0
	}
	return response, nil
}

// fetchers pull an input from all the other workers at once, each one response ahead of the task.
type fetchers struct {
	byAddress map[rpc.Address]*fetcher
	cancel    context.CancelFunc
}

type fetcher struct {
	request   fetchRequest
	responses chan fetchResponse
	err       error // set before responses is closed
	ready     []encodedBlock
}

func (t *task) startFetchers(input assignedInput) (all fetchers) {
	config := t.worker.config
	for _, from := range input.Sources {
		if from.Address == config.Node.Address() {
			continue
		}
		if all.byAddress == nil {
			all.byAddress = map[rpc.Address]*fetcher{}
		}
		f := all.byAddress[from.Address]
		if f == nil {
			f = &fetcher{request: fetchRequest{Job: t.assigned.Job, Partition: input.Partition}, responses: make(chan fetchResponse)}
			all.byAddress[from.Address] = f
		}
		f.request.Sources = append(f.request.Sources, from)
	}
	if all.byAddress == nil {
		return all
	}
	ctx, cancel := context.WithCancel(t.ctx)
	all.cancel = cancel
	for address, f := range all.byAddress {
		f.request.Bytes = min(fetchBytes, prefetchBytes/len(all.byAddress))
		go f.run(ctx, config, address)
	}
	return all
}

func (all fetchers) stop() {
	if all.cancel != nil {
		all.cancel()
	}
}

func (f *fetcher) run(ctx context.Context, config WorkerConfig, address rpc.Address) {
	defer close(f.responses)
	for request := f.request; len(request.Sources) > 0; {
		limited, cancel := context.WithTimeout(ctx, config.FetchTimeout)
		response, err := fetchMethod.Call(limited, config.Node, address, request)
		cancel()
		if f.err = err; err != nil || len(response.Blocks) == 0 {
			return
		}
		select {
		case f.responses <- response:
		case <-ctx.Done():
			return
		}
		for request.Skip += len(response.Blocks); len(request.Sources) > 0 && request.Skip >= request.Sources[0].Blocks; {
			request.Skip, request.Sources = request.Skip-request.Sources[0].Blocks, request.Sources[1:]
		}
	}
}

func (f *fetcher) next() (encodedBlock, error) {
	if len(f.ready) == 0 {
		response, open := <-f.responses
		if !open && f.err != nil {
			return encodedBlock{}, f.err
		}
		if !open {
			return encodedBlock{}, errOutputGone
		}
		f.ready = response.Blocks
	}
	block := f.ready[0]
	f.ready[0], f.ready = encodedBlock{}, f.ready[1:]
	return block, nil
}
