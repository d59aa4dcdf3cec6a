package operator

import (
	"math/rand/v2"

	"skep/exec/plan"
	"skep/exec/vector"
)

// maxSampled is how many rows a sampler passes before it halves its rate, in case there are far more than were expected.
const maxSampled = 8192

// NewSample passes rows at random steps, since a fixed step could fall in with a pattern in them.
func NewSample(task *Task, spec *plan.Sample, emit Emit) Operator {
	random := rand.New(rand.NewPCG(uint64(task.Env.Task), 1))
	every, next, passed := spec.Every, random.IntN(spec.Every), 0
	var rows []int32
	var out *vector.Batch
	return Streaming(func(in *vector.Batch) error {
		for rows = rows[:0]; next < in.Len; next += 1 + random.IntN(2*every-1) {
			if rows, passed = append(rows, int32(next)), passed+1; passed%maxSampled == 0 {
				every *= 2
			}
		}
		if next -= in.Len; len(rows) == 0 {
			return nil
		}
		if out == nil {
			out = vector.NewBatch(in.Types())
		}
		out.Gather(in, rows)
		return emit(out)
	})
}
