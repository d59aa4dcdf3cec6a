// Package spelling finds the name that a mistyped one was meant to be.
package spelling

import "strings"

// Distance counts the characters that must be added, removed or changed to turn one text into another.
func Distance(a, b string) int {
	target := []rune(b)
	costs := make([]int, len(target)+1)
	for j := range costs {
		costs[j] = j
	}
	for _, from := range a {
		diagonal := costs[0]
		costs[0]++
		for j, to := range target {
			if from != to {
				diagonal++
			}
			diagonal, costs[j+1] = costs[j+1], min(diagonal, costs[j]+1, costs[j+1]+1)
		}
	}
	return costs[len(target)]
}

// Closest gives the first of the candidates nearest to name, in any letter case, if one is near enough to suggest.
func Closest(name string, candidates []string) (closest string, ok bool) {
	name = strings.ToLower(name)
	limit := min(len(name)/2, 3)
	for _, candidate := range candidates {
		if len(name) > len(candidate)+4*limit {
			continue
		}
		if distance := Distance(name, strings.ToLower(candidate)); distance <= limit {
			closest, ok, limit = candidate, true, distance-1
		}
	}
	return closest, ok
}
