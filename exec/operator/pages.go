package operator

import (
	"math"
	"slices"

	"skep/exec/vector"
	"skep/sql/types"
)

// Pages holds rows that are written once and then read in any order. They are one page in memory, until Overflow cuts them
// into many on the disk.
type Pages struct {
	// Rows counts all the rows, and PageRows those of every page but the last.
	Rows, PageRows int

	task   *Task
	last   *vector.Batch
	spill  Spill
	recent Recent
}

// NewPages starts without rows.
func NewPages(task *Task, columns []types.Type) *Pages {
	return &Pages{PageRows: math.MaxInt32, task: task, last: vector.NewBatch(columns)}
}

// Held is the rows that are in memory.
func (p *Pages) Held() *vector.Batch { return p.last }

// Count counts the pages.
func (p *Pages) Count() int { return (p.Rows-1)/p.PageRows + 1 }

// Push adds rows.
func (p *Pages) Push(in *vector.Batch) error {
	p.Rows += in.Len
	for from := 0; from < in.Len; {
		if p.last.Len == p.PageRows {
			if err := p.spill.Write(p.last); err != nil {
				return err
			}
			p.last.Reset(0)
		}
		count := min(in.Len-from, p.PageRows-p.last.Len)
		for c, column := range p.last.Columns {
			column.AppendRange(in.Columns[c], from, from+count)
		}
		p.last.Len, from = p.last.Len+count, from+count
	}
	return nil
}

// Overflow moves the rows to the disk, where later ones go too. It does nothing a second time.
func (p *Pages) Overflow() error {
	if p.spill != nil {
		return nil
	}
	const maxPageRows, pagesInShare, testPageRows = 1 << 15, 32, 5
	held := p.last
	p.PageRows = int(max(min(p.task.Share()/pagesInShare*int64(held.Len+1)/(held.Size()+1), maxPageRows), 1))
	if p.task.ForceSpill {
		p.PageRows = max(testPageRows, held.Len/2)
	}
	p.Rows, p.last, p.spill = 0, vector.NewBatch(held.Types()), p.task.NewSpill()
	return p.Push(held)
}

// Page must follow the last Push.
func (p *Pages) Page(index int) (*vector.Batch, error) {
	if p.spill == nil || index == p.spill.Len() {
		return p.last, nil
	}
	return p.recent.Get(index, p.spill.Read)
}

// Clear forgets the rows.
func (p *Pages) Clear() {
	if p.spill != nil {
		p.spill.Close()
	}
	p.last.Reset(0)
	*p = Pages{PageRows: math.MaxInt32, task: p.task, last: p.last}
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
