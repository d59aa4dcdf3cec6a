// Command tpc times TPC-H or TPC-DS on Skep, over the wire, and on DuckDB, in one run, and checks every answer.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"regexp"
	"strings"

	"skep/benchmarks/internal/rig"
)

type options struct {
	suite, scale, data, binary string
	queries, contenders        string
	keys, memory               string
	runs, streams              int
	masters, workers           int
	faults, heavy              bool
}

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.suite, "suite", "tpch", "tpch or tpcds")
	flag.StringVar(&o.scale, "sf", "1", "the scale factor")
	flag.StringVar(&o.data, "data", "", "the folder of generated data (default data/SUITE-SF)")
	flag.StringVar(&o.binary, "skep", "", "a Skep binary (default: build one)")
	flag.StringVar(&o.queries, "queries", "", "a regular expression for the queries to run, such as q0[1-3]")
	flag.StringVar(&o.contenders, "only", "", "a regular expression for the columns to measure")
	flag.IntVar(&o.runs, "runs", 5, "timed runs of each query, after one to warm up")
	flag.BoolVar(&o.faults, "faults", false, "add a column with every shuffle in files and every first attempt failed, and one with every operator spilling")
	flag.IntVar(&o.workers, "workers", 0, "add columns for a cluster with this many worker processes")
	flag.IntVar(&o.masters, "masters", 1, "the masters of that cluster")
	flag.StringVar(&o.keys, "keys", "", "scramble TPC-H's keys: sparse or strings")
	flag.StringVar(&o.memory, "memory", "", "a memory limit for both engines, such as 1GiB")
	flag.IntVar(&o.streams, "streams", 0, "also run TPC-H on this many connections at once")
	flag.BoolVar(&o.heavy, "heavy", false, "also sort all of lineitem, run a window over it, and write it by day")
	flag.Parse()
	if o.data == "" {
		o.data = fmt.Sprintf("data/%s-%s", o.suite, o.scale)
	}
	var flags []string
	if o.memory != "" {
		flags = []string{"--memory", o.memory}
	}
	if err := rig.WithServer(o.binary, o.run, flags...); err != nil {
		log.Fatal(err)
	}
}

func (o options) run(server *rig.Skep, scratch string) error {
	o.binary = server.Binary
	queryFilter, queryErr := regexp.Compile(o.queries)
	contenderFilter, contenderErr := regexp.Compile(o.contenders)
	if err := errors.Join(queryErr, contenderErr); err != nil {
		return err
	}
	suite, err := loadSuite(o, queryFilter)
	if err != nil {
		return err
	}
	if o.keys != "" {
		if err := suite.scrambleKeys(o.keys, scratch); err != nil {
			return err
		}
	}
	if err := reportLatency(server); err != nil {
		return err
	}
	contenders, err := prepare(suite, server, scratch, o, contenderFilter)
	if err != nil {
		return err
	}
	if o.workers > 0 {
		return raceWithCluster(o, suite, contenders, scratch, contenderFilter)
	}
	err = race(suite, contenders, o.runs)
	if o.streams > 0 {
		err = errors.Join(err, reportStreams(suite, server, o.streams))
	}
	if o.heavy {
		ours, theirs := contenders[0], contenders[len(contenders)-1]
		if !strings.HasPrefix(ours.name, skepCached) || !strings.HasPrefix(theirs.name, duckdbNative) {
			return errors.Join(err, errors.New("-heavy needs a column of Skep's and one of DuckDB's"))
		}
		err = errors.Join(err, raceHeavy(ours, theirs, scratch))
	}
	return err
}
