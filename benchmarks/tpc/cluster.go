package main

import (
	"fmt"
	"regexp"

	"skep/benchmarks/internal/rig"
)

const (
	clusterCached   = "cluster"
	clusterUncached = "cluster-nocache"
)

// prepareCluster loads the tables into a cluster, and returns its columns of the report.
func prepareCluster(s *suite, cluster *rig.Cluster, wanted *regexp.Regexp) (contenders []contender, err error) {
	uncached, err := cluster.Connect("SET column_cache = off")
	if err == nil {
		err = s.load(clusterCached, uncached, "CREATE TABLE %s AS SELECT * FROM read_parquet('file://%s')")
	}
	if err != nil {
		return nil, err
	}
	cached, err := cluster.Connect()
	for _, c := range []contender{{clusterCached, cached}, {clusterUncached, uncached}} {
		if wanted.MatchString(c.name) {
			contenders = append(contenders, c)
		}
	}
	return contenders, err
}

func raceWithCluster(o options, s *suite, others []contender, scratch string, wanted *regexp.Regexp) error {
	cluster, err := rig.ClusterUp(o.binary, scratch+"/cluster", o.masters, o.workers)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	contenders, err := prepareCluster(s, cluster, wanted)
	if err == nil {
		err = race(s, append(others, contenders...), o.runs)
	}
	if err != nil {
		return err
	}
	local, err := cluster.LocalShare()
	fmt.Printf("the workers read %.1f%% of their DFS input from their own disks\n", 100*local)
	return err
}
