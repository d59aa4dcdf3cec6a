package scan

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"skep/exec/expr"
	"skep/exec/function"
	"skep/exec/keys"
	"skep/exec/plan"
	"skep/exec/vector"
)

// selector finds the rows of a group that pass a scan's filters. Ranges of codes come first, as a bitmask over all
// rows; then the other predicates thin a list of rows, in the order that has proved cheapest.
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
	optional bool
	// masked says that the predicate is in this group's bitmask.
	masked       bool
	seen, passed int
	spent        time.Duration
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
	rows, err := s.passMask(g)
	s.groups++
	for _, r := range s.ranked {
		if err != nil || len(rows) == 0 {
			break
		}
		if r.masked || r.idle() && s.groups%retryEvery != 0 {
			continue
		}
		before, started := len(rows), time.Now()
		rows, err = r.keep(g, s.rows, rows)
		// Halving lets the order follow data that changes along the file.
		r.seen, r.passed, r.spent = r.seen/2+before, r.passed/2+len(rows), r.spent/2+time.Since(started)
	}
	slices.SortStableFunc(s.ranked, func(a, b *ranked) int { return cmp.Compare(a.cost(), b.cost()) })
	for _, p := range s.guarded {
		if err == nil && len(rows) > 0 {
			rows, err = p.keep(g, s.rows, rows)
		}
	}
	return rows, err
}

func (s *selector) passMask(g *group) ([]int32, error) {
	s.mask = vector.Resize(s.mask, (g.rows+63)/64)
	for i := range s.mask {
		s.mask[i] = math.MaxUint64
	}
	lastWord := uint64(math.MaxUint64) >> (-g.rows & 63)
	s.mask[len(s.mask)-1] = lastWord
	for _, r := range s.ranges {
		chunk, err := g.chunk(r.column)
		if err != nil {
			return nil, err
		}
		if r.mask(s.mask, chunk); !slices.ContainsFunc(s.mask, func(word uint64) bool { return word != 0 }) {
			return nil, nil
		}
	}
	for _, r := range s.ranked {
		var err error
		if r.masked, err = s.maskCondition(g, r.predicate); err != nil {
			return nil, err
		}
	}
	if s.mask[len(s.mask)-1] == lastWord && !slices.ContainsFunc(s.mask[:len(s.mask)-1], func(word uint64) bool { return word != math.MaxUint64 }) {
		return s.all[:g.rows], nil
	}
	return s.rows[:maskedRows(s.rows, s.mask)], nil
}

// maxMaskedDictionary is the largest dictionary that is worth testing whole before it is known how many rows are left.
const maxMaskedDictionary = 256

// maskCondition applies a condition on a string column, if it comes to one range of the dictionary's codes.
func (s *selector) maskCondition(g *group, p predicate) (bool, error) {
	c, ok := p.(*condition)
	if !ok || len(c.branch.Columns()) != 1 {
		return false, nil
	}
	chunk, err := g.chunk(int(c.branch.Columns()[0]))
	if err != nil || chunk.MaxCode >= maxMaskedDictionary || !c.tabulate(g, chunk, g.rows) {
		return false, err
	}
	low, high, ok := c.codeRange()
	if ok {
		maskCodes(s.mask, chunk, uint64(low), uint64(high))
		maskNulls(s.mask, chunk.Nulls)
	}
	return ok, nil
}
