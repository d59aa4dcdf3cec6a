package engine

import (
	"context"
	"sync"

	"skep/exec/files"
	"skep/exec/format/parquet"
)

// summaryCache keeps what the footers of some Parquet files say, by their identities.
type summaryCache struct {
	mu      sync.Mutex
	files   map[string]*parquet.Summary
	columns int
}

const maxSummarizedColumns = 20_000

// Summarize implements catalog.Catalog.
func (x *execution) Summarize(ctx context.Context, ref files.Ref) (*parquet.Summary, error) {
	c := &x.engine.summaries
	c.mu.Lock()
	known := c.files[ref.Identity]
	c.mu.Unlock()
	if known != nil {
		return known, nil
	}
	reader, err := x.Open(ctx, ref)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	footer, err := parquet.Open(ref, reader)
	if err != nil {
		return nil, err
	}
	known = footer.Summary()

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.columns += 1 + len(known.Columns); c.files == nil || c.columns > maxSummarizedColumns {
		c.files, c.columns = map[string]*parquet.Summary{}, len(known.Columns)
	}
	c.files[ref.Identity] = known
	return known, nil
}
