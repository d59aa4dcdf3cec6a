package job

import (
	"slices"

	"skep/exec/plan"
	"skep/mrruntime"
	"skep/sql/sqlerr"
)

// maxRounds bounds a recursive query.
const maxRounds = 10_000

// repeat runs the later rounds of the loop that ends at stage last.
func (d *driver) repeat(last int) error {
	loop := d.plan.Stages[last].Loop
	seed, rounds := d.runs[loop.Seed], d.runs[last]
	d.earlier[loop.Seed] = slices.Clone(seed)
	for round, total := 1, int64(0); ; round++ {
		outcome, err := d.running.Wait(d.runs[last][0])
		if err != nil {
			return err
		}
		before := total
		for _, size := range outcome.Outputs[0] {
			total += size.Rows
		}
		switch {
		case total == before:
			d.runs[loop.Seed], d.runs[last] = seed, rounds
			return nil
		case round == maxRounds:
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a recursive query has not ended after %d rounds", maxRounds)
		case total > d.maxRecursionRows:
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a recursive query has made more than %d rows in %d rounds", d.maxRecursionRows, round).
				WithHint("If it does end, SET max_recursion_rows higher.")
		}
		if d.runs[loop.Seed] = d.runs[last]; d.readsAllRounds(last) {
			d.remember(last, round)
		}
		for s := loop.First; s <= last; s++ {
			d.add(s, round)
		}
		rounds = append(rounds, d.runs[last]...)
	}
}

func (d *driver) readsAllRounds(last int) bool {
	return slices.ContainsFunc(d.plan.Stages[d.plan.Stages[last].Loop.First:last], func(stage *plan.Stage) bool {
		return slices.ContainsFunc(stage.Inputs, func(input plan.Input) bool {
			return slices.ContainsFunc(input.From, func(from plan.OutputRef) bool { return from.AllRounds })
		})
	})
}

// remember adds a round to the earlier ones, and gathers those as a counter carries, so that a late round has tens of
// inputs and not thousands. The loop's last stage serves for that, since it only passes its input on.
func (d *driver) remember(last, round int) {
	const base = 16
	seed := d.plan.Stages[last].Loop.Seed
	earlier := append(d.earlier[seed], d.runs[last]...)
	for ; round%base == 0; round /= base {
		spec, kept := d.spec(last, 0), len(earlier)-base
		spec.Inputs[0].From = nil
		for _, id := range earlier[kept:] {
			spec.Inputs[0].From = append(spec.Inputs[0].From, mrruntime.OutputRef{Stage: id})
		}
		earlier = append(earlier[:kept], d.running.Add(spec))
	}
	d.earlier[seed] = earlier
}
