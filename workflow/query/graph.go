package query

import (
	"slices"

	"skep/engine"
	"skep/metastore"
)

// graph knows which schedules feed which, through tables, views and WAIT FOR.
type graph struct {
	byName map[string]*Schedule
	// readers holds the schedules that read a table, also through views, and waiters those that wait for a schedule.
	readers map[engine.TableName][]*Schedule
	waiters map[string][]*Schedule
}

func newGraph(catalog *metastore.Txn) (*graph, error) {
	schedules, err := List(catalog.State())
	if err != nil {
		return nil, err
	}
	g := &graph{byName: map[string]*Schedule{}, readers: map[engine.TableName][]*Schedule{}, waiters: map[string][]*Schedule{}}
	sources := map[engine.TableName][]engine.TableName{}
	for _, d := range schedules {
		g.byName[d.Name] = d
		pending := slices.Clone(d.Lineage.Reads)
		for _, input := range d.Inputs {
			if input.Schedule != "" {
				g.waiters[input.Schedule] = append(g.waiters[input.Schedule], d)
			} else if input.Partition != nil {
				pending = append(pending, input.Table)
			}
		}
		for seen := map[engine.TableName]bool{}; len(pending) > 0; pending = pending[1:] {
			table := pending[0]
			if seen[table] {
				continue
			}
			if _, known := sources[table]; !known {
				if sources[table], err = engine.ViewSources(catalog, table); err != nil {
					return nil, err
				}
			}
			seen[table], g.readers[table], pending = true, append(g.readers[table], d), append(pending, sources[table]...)
		}
	}
	return g, nil
}

func (g *graph) fedBy(d *Schedule) []*Schedule {
	fed := slices.Clone(g.waiters[d.Name])
	for _, table := range d.Lineage.Writes {
		fed = append(fed, g.readers[table]...)
	}
	return fed
}

// feeds also reports whether downstream waits for upstream's run, or for a partition of a table that it writes.
func (g *graph) feeds(upstream, downstream *Schedule) (feeds, waits bool) {
	waits = slices.ContainsFunc(downstream.Inputs, func(in Input) bool {
		return in.Schedule == upstream.Name || in.Partition != nil && slices.Contains(upstream.Lineage.Writes, in.Table)
	})
	return slices.Contains(g.fedBy(g.byName[upstream.Name]), downstream), waits
}

// downstreamOf lists what a schedule feeds, each after those that feed it. Schedules that feed each other come once.
func (g *graph) downstreamOf(name string) (order []*Schedule) {
	seen := map[*Schedule]bool{}
	var visit func(*Schedule)
	visit = func(d *Schedule) {
		seen[d] = true
		for _, next := range g.fedBy(d) {
			if !seen[next] {
				visit(next)
			}
		}
		order = append(order, d)
	}
	visit(g.byName[name])
	slices.Reverse(order)
	return order[1:]
}

// waitingFor returns the names of the schedules that wait for one, directly or not.
func (g *graph) waitingFor(name string) map[string]bool {
	found := map[string]bool{}
	for pending := slices.Clone(g.waiters[name]); len(pending) > 0; pending = pending[1:] {
		if next := pending[0].Name; !found[next] {
			found[next], pending = true, append(pending, g.waiters[next]...)
		}
	}
	return found
}
