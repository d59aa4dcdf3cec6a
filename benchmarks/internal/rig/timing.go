package rig

import (
	"math"
	"slices"
	"time"
)

// Milliseconds converts a duration.
func Milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// MedianTime runs a query once to warm up and then runs times more. Check sees every answer.
func MedianTime(engine Engine, sql string, runs int, check func([][]string) error) (float64, error) {
	var times []float64
	for range runs + 1 {
		started := time.Now()
		rows, err := engine.Query(sql)
		times = append(times, Milliseconds(time.Since(started)))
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

// GeometricMean averages ratios and times.
func GeometricMean(values []float64) float64 {
	var logs float64
	for _, value := range values {
		logs += math.Log(value)
	}
	return math.Exp(logs / float64(len(values)))
}
