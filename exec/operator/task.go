package operator

import (
	"context"

	"skep/exec/function"
	"skep/exec/vector"
	"skep/internal/memory"
	"skep/sql/sqlerr"
)

// Spill is a checksummed scratch file of batches. It goes away when its task ends, if it is not closed before.
type Spill interface {
	// Write takes a batch that has only been appended to.
	Write(*vector.Batch) error
	Len() int
	Read(index int) (*vector.Batch, error)
	Close()
}

// Task is what the operators of one task share.
type Task struct {
	Context  context.Context
	Env      function.Env
	Budget   *memory.Budget
	NewSpill func() Spill
	// ForceSpill makes operators act as if there were no memory to spare.
	ForceSpill bool

	accounts []*memory.Account
	refusals map[*memory.Account]int64
}

// grantedBytes is what an operator gets however short memory is, so that it always makes headway.
const grantedBytes = 4 << 20

// Account opens an account that lasts as long as the task.
func (t *Task) Account(holder string) *memory.Account {
	account := t.Budget.Account(holder)
	t.accounts = append(t.accounts, account)
	return account
}

// Share is the most that an operator which can spill may hold. The rest is for the other tasks, and for its own copies.
func (t *Task) Share() int64 { return t.Budget.Limit() / 4 }

// Fits resizes the account of an operator that can spill, and reports false if it should do that instead.
func (t *Task) Fits(account *memory.Account, bytes int64) bool {
	if t.ForceSpill && t.forcesSpill(account, bytes) {
		return false
	}
	if bytes <= grantedBytes {
		account.Overdraw(bytes)
		return true
	}
	return bytes <= t.Share() && account.Resize(bytes) == nil
}

// forcesSpill refuses every operator at once, and then ever less often, so that large inputs still end in good time.
func (t *Task) forcesSpill(account *memory.Account, bytes int64) bool {
	if t.refusals == nil {
		t.refusals = map[*memory.Account]int64{}
	}
	if n := t.refusals[account]; bytes < n*n*n*n {
		return false
	}
	t.refusals[account]++
	return true
}

// Demand resizes the account of an operator that cannot spill what it holds.
func (t *Task) Demand(account *memory.Account, bytes int64) error {
	if most := t.Budget.Limit() / 2; bytes > most {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the values of one group or window frame need more than %d MiB", most>>20).
			WithHint("Make the groups smaller, or start Skep with a larger --memory.")
	}
	if bytes > t.Budget.Limit()/16 {
		return account.Resize(bytes)
	}
	account.Overdraw(bytes)
	return nil
}

// PeakMemory adds up the most that each operator has held.
func (t *Task) PeakMemory() (bytes int64) {
	for _, account := range t.accounts {
		bytes += account.Peak()
	}
	return bytes
}

// Close frees the task's memory.
func (t *Task) Close() {
	for _, account := range t.accounts {
		account.Close()
	}
}

// EmitAll emits a batch of any length.
func (t *Task) EmitAll(all *vector.Batch, emit Emit) error {
	part := vector.NewBatch(all.Types())
	return t.InParts(all.Len, func(from, to int) error {
		part.Slice(all, from, to)
		return emit(part)
	})
}

// InParts cuts a number of rows into batches, and stops if the task is canceled.
func (t *Task) InParts(rows int, visit func(from, to int) error) error {
	for from := 0; from < rows; from += vector.BatchSize {
		if err := t.Context.Err(); err != nil {
			return err
		}
		if err := visit(from, min(from+vector.BatchSize, rows)); err != nil {
			return err
		}
	}
	return nil
}

// ReadSpill visits each batch of a spill, which may be longer than vector.BatchSize.
func ReadSpill(spill Spill, visit func(*vector.Batch) error) error {
	for i := range spill.Len() {
		batch, err := spill.Read(i)
		if err == nil {
			err = visit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
