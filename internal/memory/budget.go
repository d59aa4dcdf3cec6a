// Package memory shares one process's memory between operators, shuffle output and caches.
package memory

import (
	"sync"
	"sync/atomic"

	"skep/sql/sqlerr"
)

// Budget is the memory of a process. It is safe for concurrent use.
type Budget struct {
	limit int64
	used  atomic.Int64

	mu         sync.Mutex
	reclaimers []func(bytes int64)
}

// NewBudget allows limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit is the size of the budget.
func (b *Budget) Limit() int64 { return b.limit }

// Used is what is reserved now.
func (b *Budget) Used() int64 { return b.used.Load() }

// OnPressure registers a holder that gives way, such as a cache. It is asked to Release about so many bytes, and must
// not call Reserve.
func (b *Budget) OnPressure(reclaim func(bytes int64)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reclaimers = append(b.reclaimers, reclaim)
}

// TryReserve takes bytes only if they are free.
func (b *Budget) TryReserve(bytes int64) bool {
	if b.used.Add(bytes) > b.limit {
		b.used.Add(-bytes)
		return false
	}
	return true
}

// Reserve takes bytes, making others give way if need be.
func (b *Budget) Reserve(bytes int64) bool {
	if b.TryReserve(bytes) {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, reclaim := range b.reclaimers {
		reclaim(b.used.Load() + bytes - b.limit)
		if b.TryReserve(bytes) {
			return true
		}
	}
	return false
}

// Release gives bytes back.
func (b *Budget) Release(bytes int64) { b.used.Add(-bytes) }

// Account is one holder's share of a Budget. It is for one goroutine.
type Account struct {
	budget *Budget
	holder string
	held   int64
	peak   int64
}

// Account opens an account; holder names it in errors, as in "a sort".
func (b *Budget) Account(holder string) *Account { return &Account{budget: b, holder: holder} }

// Resize sets the reservation. Call it before growing; on an error the reservation is unchanged.
func (a *Account) Resize(bytes int64) error {
	if bytes <= a.held {
		a.budget.Release(a.held - bytes)
	} else if !a.budget.Reserve(bytes - a.held) {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory: %s needs %d MiB, and %d of %d MiB are in use",
			a.holder, bytes>>20, a.budget.Used()>>20, a.budget.limit>>20).WithHint("Start Skep with a larger --memory.")
	}
	a.held, a.peak = bytes, max(a.peak, bytes)
	return nil
}

// Overdraw sets the reservation even if the budget cannot afford it. It is for the little that a holder cannot do without.
func (a *Account) Overdraw(bytes int64) {
	if bytes <= a.held || !a.budget.Reserve(bytes-a.held) {
		a.budget.used.Add(bytes - a.held)
	}
	a.held, a.peak = bytes, max(a.peak, bytes)
}

// Grow adds to the reservation.
func (a *Account) Grow(bytes int64) error { return a.Resize(a.held + bytes) }

// Peak is the most that the account has held.
func (a *Account) Peak() int64 { return a.peak }

// Close releases everything.
func (a *Account) Close() {
	a.budget.Release(a.held)
	a.held = 0
}
