package rig

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// Cluster is masters and workers in processes of their own. Its connections go to the first master.
type Cluster struct {
	*Skep
	password string
	workers  []string
}

var (
	masterLine = regexp.MustCompile(`master-1 .*PostgreSQL (\S+)`)
	workerLine = regexp.MustCompile(`worker-\d+ .*HTTP (\S+)`)
	readMetric = regexp.MustCompile(`skep_dfs_read_bytes_total\{from="(local|remote)"\} (\S+)`)
)

// ClusterUp starts `skep cluster up` on loopback. The workers share this machine's cores.
func ClusterUp(binary, data string, masters, workers int) (*Cluster, error) {
	process := exec.Command(binary, "cluster", "up", "--data", data, "--pg", "127.0.0.1:0", "--http", "127.0.0.1:0",
		"--masters", strconv.Itoa(masters), "--workers", strconv.Itoa(workers))
	c := &Cluster{Skep: &Skep{process: process}, password: rand.Text()}
	process.Env, process.Stderr = append(os.Environ(), "SKEP_PASSWORD="+c.password), os.Stderr
	output, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if found := masterLine.FindStringSubmatch(lines.Text()); found != nil {
			c.url = fmt.Sprintf("postgres://skep:%s@%s/skep?sslmode=disable", c.password, found[1])
		} else if found := workerLine.FindStringSubmatch(lines.Text()); found != nil {
			c.workers = append(c.workers, found[1])
		} else if strings.Contains(lines.Text(), "psql") {
			return c, nil
		}
	}
	return nil, errors.Join(errors.New("the cluster did not start"), process.Wait())
}

// Stop ends all the processes.
func (c *Cluster) Stop() {
	_ = c.process.Process.Signal(syscall.SIGTERM)
	_ = c.process.Wait()
}

// LocalShare is the part of the DFS bytes that the workers have read from their own disks.
func (c *Cluster) LocalShare() (float64, error) {
	read := map[string]float64{}
	for _, worker := range c.workers {
		response, err := http.Get("http://skep:" + c.password + "@" + worker + "/metrics")
		if err != nil {
			return 0, err
		}
		metrics, err := io.ReadAll(response.Body)
		if err = errors.Join(err, response.Body.Close()); err != nil {
			return 0, err
		}
		for _, found := range readMetric.FindAllSubmatch(metrics, -1) {
			bytes, err := strconv.ParseFloat(string(found[2]), 64)
			if err != nil {
				return 0, err
			}
			read[string(found[1])] += bytes
		}
	}
	return read["local"] / (read["local"] + read["remote"]), nil
}
