// Package seeds runs a randomized test once for each of several seeds.
package seeds

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

// Each runs test as the subtests "seed=0", "seed=1" and so on: quick of them, or as many as SKEP_SEEDS says.
func Each(t *testing.T, quick int, test func(t *testing.T, random *rand.Rand)) {
	count, err := strconv.Atoi(os.Getenv("SKEP_SEEDS"))
	if err != nil {
		count = quick
	}
	for seed := range uint64(count) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, seed))) })
	}
}
