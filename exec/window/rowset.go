package window

import (
	"math/bits"
	"sort"
)

// rowSet has a bit for each row. A nil set holds every row.
type rowSet struct {
	words []uint64
	// before counts the members in earlier words, once the set is sealed.
	before []int32
}

func (s *rowSet) add(row int32) {
	for int(row/64) >= len(s.words) {
		s.words = append(s.words, 0)
	}
	s.words[row/64] |= 1 << (uint32(row) % 64)
}

// seal adds end, the number of rows, so that every search finds a member.
func (s *rowSet) seal(end int32) {
	s.add(end)
	s.before = make([]int32, len(s.words)+1)
	for i, word := range s.words {
		s.before[i+1] = s.before[i] + int32(bits.OnesCount64(word))
	}
}

// rank counts the members before a row.
func (s *rowSet) rank(row int32) int32 {
	if s == nil {
		return row
	}
	return s.before[row/64] + int32(bits.OnesCount64(s.words[row/64]&(1<<(uint32(row)%64)-1)))
}

// after gives the first member that follows a row.
func (s *rowSet) after(row int32) int32 {
	for next := uint32(row + 1); ; next = next/64*64 + 64 {
		if rest := s.words[next/64] >> (next % 64); rest != 0 {
			return int32(next) + int32(bits.TrailingZeros64(rest))
		}
	}
}

// member gives the member with a rank.
func (s *rowSet) member(rank int32) int32 {
	if s == nil {
		return rank
	}
	at := sort.Search(len(s.words), func(i int) bool { return s.before[i+1] > rank })
	word, skipped, row := s.words[at], int(rank-s.before[at]), 64*at
	for width := 32; width > 0; width /= 2 {
		if low := bits.OnesCount64(word & (1<<width - 1)); low <= skipped {
			word, skipped, row = word>>width, skipped-low, row+width
		}
	}
	return int32(row)
}

// nth counts within some rows: from the first member if n is positive, and from the last if it is negative.
func (s *rowSet) nth(within span, n int64) (int32, bool) {
	first, end := int64(s.rank(within.from)), int64(s.rank(within.to))
	at := first + n - 1
	if n < 0 {
		at = end + n
	}
	if at < first || at >= end {
		return 0, false
	}
	return s.member(int32(at)), true
}
