package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"skep/benchmarks/internal/rig"
)

// Each overwrite gives every row a new version, so a query that saw two of them has mixed snapshots.
const overwrite = `INSERT OVERWRITE TABLE retail
	SELECT %d, code, country, CAST(quantity AS INT) * CAST(price AS DECIMAL(10,3)), substr(sold_at, 1, 10) FROM raw`

var dashboards = []string{
	"SELECT count(*), sum(amount), max(version) - min(version) FROM retail",
	"SELECT country, sum(amount), max(version) - min(version) FROM retail GROUP BY country ORDER BY country",
	"SELECT code, sum(amount) AS net, max(version) - min(version) FROM retail WHERE dt >= '2011-11-01' GROUP BY code ORDER BY net DESC, code LIMIT 10",
	"SELECT dt, sum(amount), min(version) - (SELECT max(version) FROM retail) FROM retail WHERE dt >= '2011-12-01' GROUP BY dt ORDER BY dt",
}

func runDashboards(server *rig.Skep, folder string) error {
	const connections, overwrites = 200, 5
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	writer, err := server.Connect(`CREATE EXTERNAL TABLE raw (invoice STRING, code STRING, description STRING, quantity STRING, sold_at STRING,
		price STRING, customer STRING, country STRING) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'
		LOCATION 'file://`+folder+`' TBLPROPERTIES ('skip.header.line.count' = '1')`,
		"CREATE TABLE retail (version int, code text, country text, amount decimal(14,3)) PARTITIONED BY (dt text)", fmt.Sprintf(overwrite, 0))
	answers := make([][][]string, len(dashboards))
	for i := 0; i < len(answers) && err == nil; i++ {
		answers[i], err = writer.Query(dashboards[i])
	}
	if err != nil {
		return err
	}
	var readers sync.WaitGroup
	var queries atomic.Int64
	var over atomic.Bool
	failures, started := make([]error, connections), time.Now()
	for c := range connections {
		readers.Go(func() {
			conn, err := server.Connect()
			for i := c; err == nil && !over.Load(); i++ {
				_, err = rig.MedianTime(conn, dashboards[i%len(answers)], 0, func(rows [][]string) error { return rig.SameRows(rows, answers[i%len(answers)]) })
				queries.Add(1)
			}
			failures[c] = err
		})
	}
	for version := 1; version <= overwrites && err == nil; version++ {
		err = rig.Run(writer, fmt.Sprintf(overwrite, version))
	}
	over.Store(true)
	readers.Wait()
	fmt.Printf("%d connections ran %d queries in %.0f s, during %d overwrites\n", connections, queries.Load(), time.Since(started).Seconds(), overwrites)
	return errors.Join(append(failures, err)...)
}
