package function

import (
	"cmp"

	"skep/exec/vector"
	"skep/sql/sqlerr"
)

// maxResultBytes bounds what one function makes for one batch. An element of a list, and a match of a regular expression
// while it is held, count as so many bytes.
const (
	maxResultBytes = 512 << 20
	elementBytes   = 16
	matchBytes     = 128
)

func (s *site) resultLimit() int64 {
	return min(cmp.Or(s.env.ResultBytes, maxResultBytes), maxResultBytes)
}

// hasRoom fails the row if a result of so many bytes is too large.
func (r *row) hasRoom(bytes int64) bool {
	if bytes > r.resultLimit()-int64(len(r.out.Data)) && r.err == nil {
		r.fail(sqlerr.ProgramLimitExceeded, "the results of %s exceed %d MiB in one batch", r.name, r.resultLimit()>>20)
	}
	return r.err == nil
}

func (r *row) hasRoomForEntry() bool {
	var held int64
	for _, child := range r.out.Children {
		held += child.Size()
	}
	return r.hasRoomForElements(r.out.Children[0].Len+1) && r.hasRoom(held)
}

func (r *row) hasRoomForElements(count int) bool {
	if most := r.resultLimit() / elementBytes; int64(count) > most && r.err == nil {
		r.fail(sqlerr.ProgramLimitExceeded, "the results of %s exceed %d elements in one batch", r.name, most)
	}
	return r.err == nil
}

// measured adapts a strict body whose result may be far longer than its arguments. Length gives at least the result's
// bytes, so that a batch is refused, or given its memory, before anything is built.
func measured(length func(r *row) int64, body func(r *row)) func(*site) (Kernel, error) {
	return func(s *site) (Kernel, error) {
		var total int64
		measure, build := s.eachRow(func(r *row) {
			total += length(r)
			r.hasRoom(total)
		}, false), s.eachRow(body, false)
		return func(args []*vector.Vector, out *vector.Vector) error {
			total = 0
			if err := measure(args, out); err != nil {
				return err
			}
			out.Reserve(0, int(total))
			return build(args, out)
		}, nil
	}
}

// times multiplies a length by a count, and stops short of overflow.
func times(length int, count int64) int64 {
	return int64(length) * min(max(count, 0), maxResultBytes+1)
}

// withinMatches makes a search without a limit stop as soon as ifFew would refuse it.
func (r *row) withinMatches(limit int) int {
	if limit < 0 {
		return int(r.resultLimit()/matchBytes) + 1
	}
	return limit
}

func ifFew[T any](r *row, found []T) []T {
	if most := r.withinMatches(-1) - 1; len(found) > most {
		r.fail(sqlerr.ProgramLimitExceeded, "%s finds more than %d matches in one value", r.name, most)
		return nil
	}
	return found
}
