package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/server"
)

// testCluster is masters and workers in real processes, on loopback.
type testCluster struct {
	t                *testing.T
	settings         []string
	masters, workers []*testNode
}

type testNode struct {
	data, rpc string
	args      []string
	process   *exec.Cmd
	announced chan bool
}

// nextTestPort stays below the ports that the system hands out, so that none is taken while its node is down.
var nextTestPort = 10_000 + 100*rand.IntN(200)

func freeAddress() string {
	for {
		nextTestPort++
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", nextTestPort)); !errors.Is(err, syscall.EADDRINUSE) {
			defer must(listener, err).Close()
			return listener.Addr().String()
		}
	}
}

// planCluster starts nothing. The settings are environment variables.
func planCluster(t *testing.T, masters, workers int, settings ...string) *testCluster {
	c := &testCluster{t: t, settings: append(settings, "SKEP_CLUSTER_SECRET=a secret for the tests", "SKEP_SLOTS=1", "SKEP_MEMORY=512m")}
	var peers []string
	for range masters {
		peers = append(peers, freeAddress())
	}
	for _, address := range peers {
		args := []string{"master", "--peers", strings.Join(peers, ","), "--pg", "127.0.0.1:0", "--http", "127.0.0.1:0"}
		c.masters = append(c.masters, &testNode{data: filepath.Join(t.TempDir(), "data"), rpc: address, args: args})
	}
	for range workers {
		c.workers = append(c.workers, &testNode{data: filepath.Join(t.TempDir(), "data"), rpc: freeAddress(), args: []string{"worker", "--join", strings.Join(peers, ",")}})
	}
	return c
}

func startCluster(t *testing.T, masters, workers int, settings ...string) *testCluster {
	c := planCluster(t, masters, workers, settings...)
	c.start(c.masters...)
	c.start(c.workers...)
	return c
}

// start returns when all the nodes have joined.
func (c *testCluster) start(nodes ...*testNode) {
	for _, n := range nodes {
		process, announced := skep(c.t, append(n.args, "--data", n.data, "--rpc", n.rpc)...), make(chan bool, 1)
		log := must(os.Create(filepath.Join(c.t.TempDir(), "log")))
		process.Env, process.Stderr = append(process.Env, c.settings...), log
		lines := bufio.NewScanner(must(process.StdoutPipe()))
		if err := process.Start(); err != nil {
			c.t.Fatal(err)
		}
		n.process, n.announced = process, announced
		go func() { announced <- lines.Scan() }()
		c.t.Cleanup(func() {
			_, _ = process.Process.Kill(), process.Wait()
			if log.Close(); c.t.Failed() {
				c.t.Logf("%s %s:\n%s", n.args[0], n.rpc, must(os.ReadFile(log.Name())))
			}
		})
	}
	for _, n := range nodes {
		select {
		case started := <-n.announced:
			if started {
				continue
			}
		case <-time.After(time.Minute):
		}
		c.t.Fatalf("%s %s did not start", n.args[0], n.rpc)
	}
}

func (n *testNode) kill() { _, _ = n.process.Process.Kill(), n.process.Wait() }

func (c *testCluster) connect(master *testNode) *pgconn.PgConn {
	return connectToProcess(c.t, master.data)
}

func (c *testCluster) query(conn *pgconn.PgConn, script string) string {
	c.t.Helper()
	row, err := firstRow(c.t, conn, script)
	if err != nil {
		c.t.Fatalf("%s: %v", script, err)
	}
	return row
}

// metric returns a sample of a master's, or zero.
func (c *testCluster) metric(master *testNode, name string) int {
	client := clientOf(must(server.FindAddress(master.data)))
	defer client.HTTP.CloseIdleConnections()
	response := must(client.Send(context.Background(), http.MethodGet, "/metrics", nil, nil))
	defer response.Body.Close()
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (.*)$`).FindSubmatch(must(io.ReadAll(response.Body)))
	if found == nil {
		return 0
	}
	return int(must(strconv.ParseFloat(string(found[1]), 64)))
}

func (c *testCluster) counter(name string) int {
	return c.metric(c.masters[0], fmt.Sprintf("skep_job_counters_total{counter=%q}", name))
}

func (c *testCluster) await(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatal("gave up waiting for", what)
		}
	}
}

// tool runs dfs, dfsadmin or fsck through the first master.
func (c *testCluster) tool(name string, args ...string) string {
	output, messages, _ := outcome(skep(c.t, append([]string{name, "--data", c.masters[0].data}, args...)...))
	return output + messages
}

func (c *testCluster) awaitFullReplication() {
	c.t.Helper()
	c.await("full replication", func() bool {
		report := c.tool("fsck", "/")
		time.Sleep(100 * time.Millisecond)
		return strings.Contains(report, "Average block replication:\t3.0") && strings.Contains(report, "Under-replicated blocks:\t0 ") && strings.HasSuffix(report, "is HEALTHY\n")
	})
}
