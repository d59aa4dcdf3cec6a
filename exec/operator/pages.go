package operator

import (
	"slices"

	"skep/exec/vector"
	"skep/sql/types"
)

// Pages holds rows that are written once and then read in any order. They are in memory until Overflow moves them to the disk.
type Pages struct {
	// Rows counts all the rows, and PageRows those of every page but the last.
	Rows, PageRows int

	task *Task
	// The full pages are in held or else in spill.
	held      []*vector.Batch
	heldBytes int64
	spill     Spill
	last      *vector.Batch
	recent    Recent
}

// NewPages starts without rows.
func NewPages(task *Task, columns []types.Type) *Pages {
	return &Pages{task: task, last: vector.NewBatch(columns)}
}

// Size is the memory that the rows take, in bytes.
func (p *Pages) Size() int64 { return p.heldBytes + p.last.Size() }

// Count counts the pages.
func (p *Pages) Count() int { return (p.Rows-1)/p.PageRows + 1 }

func (p *Pages) pageRowsFor(like *vector.Batch) int {
	const maxPageRows, pagesInShare, testPageRows = 1 << 16, 32, 5
	if p.task.ForceSpill {
		return max(testPageRows, like.Len/4)
	}
	own := vector.NewBatch(like.Types())
	own.Append(like)
	return int(max(min(p.task.Share()/pagesInShare*int64(own.Len)/(own.Size()+1), maxPageRows), 1))
}

// Push adds rows.
func (p *Pages) Push(in *vector.Batch) error {
	if p.Rows += in.Len; p.PageRows == 0 {
		p.PageRows = p.pageRowsFor(in)
	}
	for from := 0; from < in.Len; {
		if p.last.Len == p.PageRows {
			if err := p.turn(); err != nil {
				return err
			}
		}
		count := min(in.Len-from, p.PageRows-p.last.Len)
		for c, column := range p.last.Columns {
			column.AppendRange(in.Columns[c], from, from+count)
		}
		p.last.Len, from = p.last.Len+count, from+count
	}
	return nil
}

func (p *Pages) turn() error {
	full := p.last
	if p.spill != nil {
		defer full.Reset(0)
		return p.spill.Write(full)
	}
	p.held, p.heldBytes, p.last = append(p.held, full), p.heldBytes+full.Size(), vector.NewBatch(full.Types())
	for c, column := range p.last.Columns {
		column.Reserve(full.Len, len(full.Columns[c].Data))
	}
	return nil
}

// Overflow moves the full pages to the disk, where later ones go too.
func (p *Pages) Overflow() (err error) {
	if p.spill == nil {
		p.spill = p.task.NewSpill()
	}
	for i := 0; i < len(p.held) && err == nil; i++ {
		err = p.spill.Write(p.held[i])
	}
	p.held, p.heldBytes = nil, 0
	return err
}

// Page must follow the last Push.
func (p *Pages) Page(index int) (*vector.Batch, error) {
	switch {
	case index == p.Count()-1:
		return p.last, nil
	case p.spill == nil:
		return p.held[index], nil
	}
	return p.recent.Get(index, p.spill.Read)
}

// Clear forgets the rows.
func (p *Pages) Clear() {
	if p.spill != nil {
		p.spill.Close()
	}
	p.last.Reset(0)
	*p = Pages{PageRows: p.PageRows, task: p.task, last: p.last}
}

// Recent keeps the last few pages that were used.
type Recent struct{ pages []recentPage }

type recentPage struct {
	index int
	rows  *vector.Batch
}

// Get calls load unless it has the page.
func (r *Recent) Get(index int, load func(int) (*vector.Batch, error)) (*vector.Batch, error) {
	const kept = 4
	at := slices.IndexFunc(r.pages, func(page recentPage) bool { return page.index == index })
	if at < 0 {
		rows, err := load(index)
		if err != nil {
			return nil, err
		}
		at = min(len(r.pages), kept-1)
		r.pages = append(r.pages[:at], recentPage{index, rows})
	}
	used := r.pages[at]
	copy(r.pages[1:], r.pages[:at])
	r.pages[0] = used
	return used.rows, nil
}

// sortedPages is an aggregate.Overflow.
type sortedPages struct {
	Operator
	pages *Pages
}

func (s sortedPages) Value(row int) (types.Value, error) {
	page, err := s.pages.Page(row / s.pages.PageRows)
	if err != nil {
		return types.Value{}, err
	}
	return page.Columns[len(page.Columns)-1].Value(row % s.pages.PageRows), nil
}
