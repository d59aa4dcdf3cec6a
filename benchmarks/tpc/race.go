package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"skep/benchmarks/internal/rig"
)

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// medianTime runs a query once to warm up and then runs times more. Check sees every answer.
func medianTime(engine rig.Engine, sql string, runs int, check func([][]string) error) (float64, error) {
	var times []float64
	for range runs + 1 {
		started := time.Now()
		rows, err := engine.Query(sql)
		times = append(times, milliseconds(time.Since(started)))
		if err == nil {
			err = check(rows)
		}
		if err != nil {
			return math.NaN(), err
		}
	}
	times = times[min(runs, 1):]
	slices.Sort(times)
	return times[len(times)/2], nil
}

func reportLatency(server *rig.Skep) error {
	conn, err := server.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	median, err := medianTime(conn, "SELECT 1", 2000, func(rows [][]string) error { return rig.SameRows(rows, [][]string{{"1"}}) })
	fmt.Printf("skep: first login %.0f ms after starting; SELECT 1 takes %.3f ms\n", milliseconds(server.Startup), median)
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
			median, err := medianTime(c, q.sql, runs, func(rows [][]string) error { return rig.SameRows(rows, q.answer) })
			if err != nil {
				failures = append(failures, fmt.Errorf("%s on %s: %w", q.name, c.name, err))
			}
			times[c.name] = append(times[c.name], median)
			fmt.Printf("%16.1f", median)
		}
	}
	fmt.Printf("\n%-8s", "geomean")
	for _, c := range contenders {
		fmt.Printf("%16.1f", geometricMean(times[c.name]))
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
		fmt.Printf("%s is %.2fx as fast as %s; the worst query, %s, is %.2fx\n", pair[0], geometricMean(speedUps), pair[1], s.queries[worst].name, speedUps[worst])
	}
	return errors.Join(failures...)
}

func geometricMean(values []float64) float64 {
	var logs float64
	for _, value := range values {
		logs += math.Log(value)
	}
	return math.Exp(logs / float64(len(values)))
}
