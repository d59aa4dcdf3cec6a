package main

import (
	"errors"
	"fmt"
	"slices"

	"skep/benchmarks/internal/rig"
)

func reportLatency(server *rig.Skep) error {
	conn, err := server.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	median, err := rig.MedianTime(conn, "SELECT 1", 2000, func(rows [][]string) error { return rig.SameRows(rows, [][]string{{"1"}}) })
	fmt.Printf("skep: first login %.0f ms after starting; SELECT 1 takes %.3f ms\n", rig.Milliseconds(server.Startup), median)
	return err
}

// ratios pairs each way of running Skep with the ways of running DuckDB that it is measured against.
var ratios = [][2]string{
	{skepCached, duckdbNative}, {skepCached, duckdbParquet}, {skepUncached, duckdbParquet}, {skepInPlace, duckdbParquet},
	{clusterCached, skepCached}, {clusterUncached, skepUncached},
}

func race(s *suite, contenders []contender, runs int) error {
	fmt.Printf("\n%-8s", "ms")
	for _, c := range contenders {
		fmt.Printf("%16s", c.name)
	}
	times := map[string][]float64{}
	var failures []error
	for _, q := range s.queries {
		fmt.Printf("\n%-8s", q.name)
		for _, c := range contenders {
			median, err := rig.MedianTime(c, q.sql, runs, func(rows [][]string) error { return rig.SameSortedRows(rows, q.answer) })
			if err != nil {
				failures = append(failures, fmt.Errorf("%s on %s: %w", q.name, c.name, err))
			}
			times[c.name] = append(times[c.name], median)
			fmt.Printf("%16.1f", median)
		}
	}
	fmt.Printf("\n%-8s", "geomean")
	for _, c := range contenders {
		fmt.Printf("%16.1f", rig.GeometricMean(times[c.name]))
	}
	fmt.Print("\n\n")
	for _, pair := range ratios {
		ours, theirs := times[pair[0]], times[pair[1]]
		if ours == nil || theirs == nil {
			continue
		}
		speedUps := make([]float64, len(ours))
		for i := range ours {
			speedUps[i] = theirs[i] / ours[i]
		}
		worst := max(slices.Index(speedUps, slices.Min(speedUps)), 0)
		fmt.Printf("%s is %.2fx as fast as %s; the worst query, %s, is %.2fx\n", pair[0], rig.GeometricMean(speedUps), pair[1], s.queries[worst].name, speedUps[worst])
	}
	return errors.Join(failures...)
}
