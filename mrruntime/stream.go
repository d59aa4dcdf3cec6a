package mrruntime

import (
	"context"
	"errors"
	"fmt"

	"skep/internal/rpc"
	"skep/mrruntime/schedule"
	"skep/sql/sqlerr"
)

// An attempt waits once this much of what it has sent is not yet received.
const (
	sentBytesLimit  = 4 << 20
	sentBlocksLimit = 256
)

var errCannotResume = sqlerr.New(sqlerr.SerializationFailure, "a task failed after some of its rows had been sent, and cannot carry on from there").
	WithHint("Run the statement again.")

// sentQueue holds an attempt's blocks until the receiver takes them.
type sentQueue struct {
	blocks []queuedBlock
	bytes  int64
	// taken counts the blocks that have left the queue.
	taken int
}

type queuedBlock struct {
	block       Block
	bytes       int64
	fingerprint fingerprint
}

// fingerprint tells whether a retry sends the same block as the attempt before it. It is zero when unknown.
type fingerprint struct {
	length int
	sum    uint32
}

func (q *sentQueue) full() bool { return q.bytes >= sentBytesLimit || len(q.blocks) >= sentBlocksLimit }

func (q *sentQueue) take() queuedBlock {
	first := q.blocks[0]
	q.blocks[0], q.blocks = queuedBlock{}, q.blocks[1:]
	q.bytes -= first.bytes
	q.taken++
	return first
}

var errNotWanted = errors.New("the attempt's rows are not wanted any more")

func (m *Master) serveSend(_ context.Context, sent sentBlock) (rpc.None, error) {
	m.mu.Lock()
	j := m.jobs[sent.Job.Job]
	m.mu.Unlock()
	if j == nil || j.key() != sent.Job {
		return rpc.None{}, errNotWanted
	}
	queued, err := j.unpack(sent)
	if err != nil {
		return rpc.None{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	a := j.attempts[sent.Attempt]
	if a == nil || !a.scheduled.Stage.Ordered {
		return rpc.None{}, errors.New("the stage is not streamed")
	}
	if a.sent.full() {
		a.setBlocked(true)
		for a.sent.full() && a.ctx.Err() == nil {
			j.changed.Wait()
		}
		a.setBlocked(false)
	}
	if a.ctx.Err() != nil {
		return rpc.None{}, errNotWanted
	}
	a.gave.Rows, a.gave.Bytes = a.gave.Rows+queued.block.Size().Rows, a.gave.Bytes+queued.bytes
	a.sent.blocks, a.sent.bytes = append(a.sent.blocks, queued), a.sent.bytes+queued.bytes
	j.changed.Broadcast()
	return rpc.None{}, nil
}

func (a *attempt) setBlocked(blocked bool) {
	m := a.job.master
	m.scheduler.SetTime(m.config.Clock.Now())
	m.scheduler.SetBlocked(a.scheduled, blocked)
	m.start(m.dispatch())
}

func (j *job) unpack(sent sentBlock) (queued queuedBlock, err error) {
	if queued.block = sent.Block; sent.Encoded != nil {
		queued.fingerprint = fingerprint{len(sent.Encoded.Data) + 1, sent.Encoded.Sum}
	}
	if queued.block == nil {
		if queued.block, err = sent.Encoded.decode(j.kind); err != nil {
			return queued, fmt.Errorf("a block of results: %w", err)
		}
	}
	queued.bytes = queued.block.Size().Bytes
	return queued, nil
}

// receiver walks through a streamed stage's blocks, task by task.
type receiver struct {
	job   *job
	stage *schedule.Stage
	task  int
	// received holds the fingerprints of the task's blocks so far, which a retry must send again, and sender their attempt.
	received         []fingerprint
	sender, previous *attempt
}

func (j *job) Stream(spec StageSpec, receive func(Block) error) (StageResult, error) {
	m := j.master
	r := receiver{job: j, stage: j.add(spec, true)}
	for {
		m.lock()
		block, err := r.next()
		if block == nil {
			defer m.unlock()
			if err != nil {
				return StageResult{}, err
			}
			m.scheduler.Observe(r.stage)
			return j.result(r.stage), nil
		}
		m.unlock()
		if err := receive(block); err != nil {
			m.lock()
			defer m.unlock()
			m.scheduler.Stop(r.stage)
			return j.result(r.stage), err
		}
	}
}

// next waits for the next block, and returns nil after the last.
func (r *receiver) next() (Block, error) {
	j, m := r.job, r.job.master
	for j.scheduled.Err == nil && r.task < len(r.stage.Hosts) {
		a := r.source()
		switch {
		case a == nil:
			j.changed.Wait()
			m.scheduler.SetTime(m.config.Clock.Now())
		case len(a.sent.blocks) > 0:
			if block := r.take(a); block != nil {
				return block, nil
			}
		case a.sent.taken < len(r.received):
			r.cannotResume()
		default:
			// Even a task without rows has told the receiver something: that there are none.
			m.scheduler.Observe(r.stage)
			r.task, r.received, r.sender, r.previous = r.task+1, r.received[:0], nil, nil
			m.scheduler.Advance(r.stage, r.task)
			m.start(m.dispatch())
		}
	}
	return nil, j.err()
}

// cannotResume fails the job with what stopped the attempt whose rows were sent, such as a damaged file.
func (r *receiver) cannotResume() {
	err := error(errCannotResume)
	for _, a := range []*attempt{r.previous, r.sender} {
		if a != nil && a.fault != nil {
			err = a.fault
		}
	}
	r.job.master.scheduler.Fail(r.job.scheduled, err)
}

// source returns the attempt of the current task that has committed, or that has blocks waiting.
func (r *receiver) source() *attempt {
	if committed := r.stage.Committed(r.task); committed != nil {
		return r.job.attempts[committed.ID]
	}
	for _, running := range r.stage.Running(r.task) {
		if a := r.job.attempts[running.ID]; len(a.sent.blocks) > 0 {
			return a
		}
	}
	return nil
}

// take returns an attempt's next block, or nil if an earlier attempt has sent it already.
func (r *receiver) take(a *attempt) Block {
	if r.sender != a {
		r.previous, r.sender = r.sender, a
		r.job.master.scheduler.Pin(a.scheduled)
	}
	if a.sent.full() {
		r.job.changed.Broadcast()
	}
	position := a.sent.taken
	next := a.sent.take()
	if position == len(r.received) {
		r.received = append(r.received, next.fingerprint)
		return next.block
	}
	if next.fingerprint == (fingerprint{}) || next.fingerprint != r.received[position] {
		r.cannotResume()
	}
	return nil
}
