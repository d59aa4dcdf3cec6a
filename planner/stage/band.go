package stage

import (
	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
)

// findBand looks, in a join without keys, for a value of the probe side that the build side bounds. It gives the lower
// and the upper bound, either of which may be nil.
func (j *hashJoin) findBand() (value *plan.Expr, bounds [2]*plan.Expr) {
	probe, build := j.probe.Output(), j.build.Output()
	for _, condition := range j.residual {
		greater := condition.IsCall(function.Greater) || condition.IsCall(function.GreaterEqual)
		if len(j.buildKeys) > 0 || !greater && !condition.IsCall(function.Less) && !condition.IsCall(function.LessEqual) || condition.IsVolatile() {
			continue
		}
		for i, ofProbe := range condition.Args {
			ofBuild := condition.Args[1-i]
			if !probe.Covers(ofProbe) || !probe.Touches(ofProbe) || !build.Covers(ofBuild) || value != nil && !value.Equal(ofProbe) {
				continue
			}
			if value = ofProbe; greater == (i == 0) {
				bounds[0] = ofBuild
			} else {
				bounds[1] = ofBuild
			}
		}
	}
	return value, bounds
}

// withBand gives the build side a column for each bound.
func (b *builder) withBand(f *fragment, bounds [2]*plan.Expr) *plan.Band {
	places := [2]plan.Column{plan.Unbounded, plan.Unbounded}
	for i, bound := range bounds {
		if bound != nil {
			column := b.withKeys(f, []*plan.Expr{bound}, logical.SetOf(f.layout...))
			places[i] = placeColumns(f.layout, column)[0]
		}
	}
	return &plan.Band{Low: places[0], High: places[1]}
}
