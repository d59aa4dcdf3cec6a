package job

import (
	"maps"
	"sync"

	"skep/exec/join"
	"skep/internal/memory"
)

// tableCache holds a worker's broadcast tables, each built once for all the tasks of its job. Those that no task is using
// give way when memory is short, and are built again if need be.
type tableCache struct {
	mu     sync.Mutex
	budget *memory.Budget
	tables map[tableKey]*sharedTable
	once   sync.Once
}

type tableKey struct {
	job       *runner
	id, round int
	version   uint64
}

type sharedTable struct {
	// users is guarded by the cache's lock.
	users int

	mu      sync.Mutex
	table   *join.Table
	account *memory.Account
}

func (c *tableCache) start(budget *memory.Budget) {
	c.once.Do(func() {
		c.budget, c.tables = budget, map[tableKey]*sharedTable{}
		budget.OnPressure(func(int64) { c.drop(func(tableKey) bool { return true }) })
	})
}

func (c *tableCache) borrow(key tableKey) *sharedTable {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tables[key] == nil {
		c.tables[key] = &sharedTable{account: c.budget.Account("a join")}
	}
	c.tables[key].users++
	return c.tables[key]
}

func (c *tableCache) giveBack(shared *sharedTable) {
	c.mu.Lock()
	defer c.mu.Unlock()
	shared.users--
}

// drop frees the chosen tables that are not in use.
func (c *tableCache) drop(chosen func(tableKey) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.tables, func(key tableKey, shared *sharedTable) bool {
		idle := shared.users == 0 && chosen(key)
		if idle {
			shared.account.Close()
		}
		return idle
	})
}

// get builds the table for the first task that asks. A failure is not kept: it may be that attempt's alone.
func (s *sharedTable) get(build func(*memory.Account) (*join.Table, error)) (_ *join.Table, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.table == nil {
		s.table, err = build(s.account)
	}
	return s.table, err
}

func (s *sharedTable) size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.account.Peak()
}
