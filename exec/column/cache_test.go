package column

import (
	"testing"

	"skep/internal/memory"
)

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	chunk := &Chunk{Codes8: make([]uint8, 9000)}
	budget := memory.NewBudget(6 * chunk.Size())
	cache := NewCache(budget)
	kept := func(group int) bool { return cache.Get(Key{RowGroup: group}) != nil }
	for group := range 4 {
		cache.Put(Key{RowGroup: group}, chunk)
		kept(0)
	}
	if kept(1) || !kept(2) || !kept(3) || !kept(0) || budget.Used() != 3*chunk.Size() {
		t.Fatalf("the wrong chunks are kept, in %d bytes", budget.Used())
	}
	if !budget.Reserve(5*chunk.Size()) || kept(2) || kept(3) || !kept(0) {
		t.Fatal("the cache did not give way to an operator")
	}
	if cache.Put(Key{RowGroup: 9}, chunk); !kept(9) || kept(0) || budget.Used() != budget.Limit() {
		t.Fatal("the cache did not make room among its own")
	}
}
