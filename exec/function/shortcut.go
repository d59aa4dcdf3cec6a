package function

import "skep/exec/vector"

// A shortcut computes a whole batch in one plain loop, the rows under NULLs included. If it meets a value that it cannot
// vouch for, it reports false, having changed nothing in out but numbers, and the function's body or kernel takes the
// batch. So only those know of errors and rare cases.
type shortcut func(args []*vector.Vector, out *vector.Vector) bool

func (quick shortcut) orElse(careful Kernel) Kernel {
	if quick == nil {
		return careful
	}
	return func(args []*vector.Vector, out *vector.Vector) error {
		if quick(args, out) {
			return nil
		}
		return careful(args, out)
	}
}

// everywhere declares a shortcut that suits every call of its function.
func everywhere(quick shortcut) func(*site) shortcut { return func(*site) shortcut { return quick } }

// mapEach and mapPairs are small enough to be inlined, and then a function literal costs no call.
func mapEach[In, Out any](out []Out, in []In, apply func(In) Out) {
	out = out[:len(in)]
	for i, x := range in {
		out[i] = apply(x)
	}
}

func mapPairs[In, Out any](out []Out, a, b []In, apply func(x, y In) Out) {
	out, b = out[:len(a)], b[:len(a)]
	for i, x := range a {
		out[i] = apply(x, b[i])
	}
}

func truth(b bool) int64 { return int64(vector.Bit(b)) }

// allWithin reports whether every value lies from low to high.
//
//go:noinline
func allWithin(values []int64, low, high int64) bool {
	for _, n := range values {
		if uint64(n-low) > uint64(high-low) {
			return false
		}
	}
	return true
}
