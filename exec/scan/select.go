package scan

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sync"
	"time"

	"skep/exec/expr"
	"skep/exec/function"
	"skep/exec/keys"
	"skep/exec/plan"
	"skep/exec/vector"
)

// selector finds the rows of a group that pass a scan's filters. What can be tested on packed codes comes first, as
// a bitmask over all rows; the other predicates then thin a list of rows. Both go in the order that has proved cheapest.
type selector struct {
	ranges []valueRange
	ranked []*ranked
	// guarded are the conditions that can fail. They come last, as written, so that earlier ones protect them.
	guarded []predicate
	groups  int
	*selection
}

// selection is working space, which is large enough to be worth keeping between tasks.
type selection struct {
	mask      []uint64
	all, rows []int32
	zeros     []uint8
}

var selections = sync.Pool{New: func() any { return &selection{} }}

type ranked struct {
	predicate
	// optional is set for a join's filter, which can be left out when it drops little.
	optional     bool
	seen, passed int
	spent        time.Duration
}

// note halves what went before, so that the order follows data that changes along a file.
func (r *ranked) note(seen, passed int, started time.Time) {
	r.seen, r.passed, r.spent = r.seen/2+seen, r.passed/2+passed, r.spent/2+time.Since(started)
}

// cost is the time spent for each row dropped.
func (r *ranked) cost() float64 { return float64(r.spent) / float64(r.seen-r.passed+1) }

func (r *ranked) idle() bool { return r.optional && r.seen > 0 && r.passed > r.seen/10*9 }

func newSelector(env function.Env, spec *plan.Scan, filters []*keys.Filter) (*selector, error) {
	s := &selector{selection: selections.Get().(*selection)}
	for i, filter := range filters {
		column := int(spec.KeyFilters[i].Column)
		if filter == nil {
			continue
		}
		if filter.HasRange && !spec.Columns[column].Type.MayBeWide() && filter.Full {
			s.addRange(valueRange{column: column, low: filter.Low, high: filter.High})
		} else {
			s.ranked = append(s.ranked, &ranked{predicate: &joinKeys{column: column, filter: filter}, optional: true})
		}
	}
	for _, filter := range spec.Filters {
		if r, ok := rangeOf(filter); ok {
			s.addRange(r)
			continue
		}
		branch, err := expr.NewBranch(env, filter)
		if err != nil {
			return nil, err
		}
		if c := (&condition{branch: branch, perRow: filter.IsVolatile()}); filter.CanFail() || c.perRow {
			s.guarded = append(s.guarded, c)
		} else {
			s.ranked = append(s.ranked, &ranked{predicate: c})
		}
	}
	return s, nil
}

func (s *selector) addRange(r valueRange) {
	at := slices.IndexFunc(s.ranges, func(other valueRange) bool { return other.column == r.column })
	if at < 0 {
		s.ranges = append(s.ranges, r)
	} else {
		s.ranges[at].low, s.ranges[at].high = max(s.ranges[at].low, r.low), min(s.ranges[at].high, r.high)
	}
}

// retryEvery is how often a filter that has dropped little gets another chance.
const retryEvery = 8

func (s *selector) pass(g *group) ([]int32, error) {
	for len(s.all) < g.rows {
		s.all = append(s.all, int32(len(s.all)))
	}
	s.rows = vector.Resize(s.rows, g.rows+64)
	rest, err := s.passMask(g)
	rows := s.listRows(g)
	for _, r := range rest {
		if err != nil || len(rows) == 0 {
			break
		}
		before, started := len(rows), time.Now()
		rows, err = r.keep(g, s.rows, rows)
		r.note(before, len(rows), started)
	}
	s.groups++
	slices.SortStableFunc(s.ranked, func(a, b *ranked) int { return cmp.Compare(a.cost(), b.cost()) })
	for _, p := range s.guarded {
		if err == nil && len(rows) > 0 {
			rows, err = p.keep(g, s.rows, rows)
		}
	}
	return rows, err
}

func (s *selector) countRows() (count int) {
	for _, word := range s.mask {
		count += bits.OnesCount64(word)
	}
	return count
}

func (s *selector) listRows(g *group) []int32 {
	if s.countRows() == g.rows {
		return s.all[:g.rows]
	}
	return s.rows[:maskedRows(s.rows, s.mask)]
}

// passMask applies what it can to the bitmask, and returns the predicates that are left.
func (s *selector) passMask(g *group) (rest []*ranked, _ error) {
	s.mask = vector.Resize(s.mask, (g.rows+63)/64)
	for i := range s.mask {
		s.mask[i] = math.MaxUint64
	}
	s.mask[len(s.mask)-1] >>= -g.rows & 63
	for _, r := range s.ranges {
		chunk, err := g.chunk(r.column)
		if err != nil {
			return nil, err
		}
		r.mask(s.mask, chunk)
		if g.maskNulls(s.mask, r.column); s.countRows() == 0 {
			return nil, nil
		}
	}
	for _, r := range s.ranked {
		if r.idle() && s.groups%retryEvery != 0 {
			continue
		}
		before, started := s.countRows(), time.Now()
		if before == 0 {
			return nil, nil
		}
		masked, err := r.mask(g, s.mask, before)
		if err != nil {
			return nil, err
		}
		if masked {
			r.note(before, s.countRows(), started)
		} else {
			rest = append(rest, r)
		}
	}
	return rest, nil
}
