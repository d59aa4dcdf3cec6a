package mrruntime

import (
	"context"
	"errors"
	"fmt"

	"skep/internal/rpc"
	"skep/mrruntime/schedule"
)

// task implements Task.
type task struct {
	ctx      context.Context
	worker   *Worker
	job      *workerJob
	assigned *assignment
	output   *output
	counters map[string]int64
	spills   []*spill
	notes

	// These failures are kept here so that they count however the runner wraps or drops them.
	inputErr, outputErr error
	inputFailure        schedule.FailureKind
	badSource           schedule.AttemptID
}

func (t *task) Stage() StageID                { return t.assigned.Stage }
func (t *task) StagePayload() []byte          { return t.assigned.StagePayload }
func (t *task) Index() int                    { return t.assigned.Index }
func (t *task) Count() int                    { return t.assigned.Count }
func (t *task) Attempt() int                  { return t.assigned.Number }
func (t *task) Split() []byte                 { return t.assigned.Split }
func (t *task) InputVersion(input int) uint64 { return t.assigned.Inputs[input].Version }

func (t *task) AddCounter(name string, amount int64) {
	if t.counters == nil {
		t.counters = map[string]int64{}
	}
	t.counters[name] += amount
}

func (t *task) Write(output, partition int, block Block) error {
	if err := t.ctx.Err(); err != nil {
		return err
	}
	if t.outputErr == nil {
		t.outputErr = t.output.add(output, partition, block)
	}
	return t.outputErr
}

func (t *task) Send(block Block) error {
	if t.outputErr == nil && !t.assigned.Doomed {
		t.outputErr = t.send(block)
	}
	return t.outputErr
}

func (t *task) send(block Block) error {
	node, sent := t.worker.config.Node, sentBlock{Job: t.assigned.Job, Attempt: t.assigned.Attempt, Block: block}
	if t.assigned.Fingerprint || t.assigned.Master != node.Address() {
		encoded, err := encode(block)
		if err != nil {
			return err
		}
		sent.Encoded = &encoded
	}
	_, err := sendMethod.Call(t.ctx, node, t.assigned.Master, sent)
	return err
}

func (t *task) Read(input int, visit func(Block) error) error {
	assigned := t.assigned.Inputs[input]
	remote := t.startFetchers(assigned)
	defer remote.stop()
	for _, from := range assigned.Sources {
		for index := range from.Blocks {
			if err := t.ctx.Err(); err != nil {
				return err
			}
			block, err := t.readBlock(remote, from, assigned.Partition, index)
			if err != nil {
				return t.inputFailed(from, err)
			}
			if err := visit(block); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *task) readBlock(remote fetchers, from source, partition, index int) (block Block, err error) {
	var encoded encodedBlock
	if fetcher := remote.byAddress[from.Address]; fetcher != nil {
		encoded, err = fetcher.next()
		t.AddCounter(CounterFetchedBytes, int64(len(encoded.Data)))
	} else {
		block, encoded, err = t.worker.storedBlock(t.job, from, partition, index)
	}
	if block != nil || err != nil {
		return block, err
	}
	return encoded.decode(t.job.kind)
}

func (t *task) inputFailed(from source, cause error) error {
	if err := t.ctx.Err(); err != nil {
		return err
	}
	t.inputErr = fmt.Errorf("cannot read a task's output on %s: %w", from.Address, cause)
	t.badSource, t.inputFailure = from.Attempt, schedule.InputDamaged
	if errors.Is(cause, rpc.ErrUnreachable) {
		t.inputFailure = schedule.InputUnreachable
	}
	return t.inputErr
}
