package rig

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// tolerance is the relative difference within which numbers are equal, unless both are integers.
const tolerance = 1e-6

func compareValues(a, b string) int {
	if a == b {
		return 0
	}
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	if errA != nil || errB != nil {
		return strings.Compare(strings.TrimSuffix(a, " 00:00:00"), strings.TrimSuffix(b, " 00:00:00"))
	}
	if strings.ContainsAny(a+b, ".e") && math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y), tolerance) {
		return 0
	}
	return cmp.Compare(x, y)
}

func compareRows(a, b []string) int { return slices.CompareFunc(a, b, compareValues) }

// SameRows compares two results row by row.
func SameRows(got, want [][]string) error {
	for i := range min(len(got), len(want)) {
		if compareRows(got[i], want[i]) != 0 {
			return fmt.Errorf("row %d is %q, and should be %q", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("there are %d rows, and should be %d", len(got), len(want))
	}
	return nil
}

// SameSortedRows lets rows that tie change places: it takes the same rows in another order if a column whose values differ,
// as the sort key's do, still agrees in every place.
func SameSortedRows(got, want [][]string) error {
	err := SameRows(got, want)
	if err == nil || SameRowsInAnyOrder(got, want) != nil {
		return err
	}
	for c := range want[0] {
		agree := func(a, b []string) bool { return compareValues(a[c], b[c]) == 0 }
		if !agree(want[0], want[len(want)-1]) && slices.EqualFunc(got, want, agree) {
			return nil
		}
	}
	return err
}

// SameRowsInAnyOrder sorts both results first.
func SameRowsInAnyOrder(got, want [][]string) error {
	return SameRows(slices.SortedFunc(slices.Values(got), compareRows), slices.SortedFunc(slices.Values(want), compareRows))
}
