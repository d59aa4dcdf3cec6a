package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"skep/benchmarks/internal/rig"
)

type node struct {
	name, data, pg, http string
	args                 []string
	process              *exec.Cmd
}

type cluster struct {
	binary, secret   string
	masters, workers []*node
	// mounted is set if the nodes that may fail have small disks of their own.
	mounted bool
}

func planCluster(binary, dir string) (c *cluster, err error) {
	address := func() string {
		port, portErr := rig.FreePort()
		err = errors.Join(err, portErr)
		return fmt.Sprint("127.0.0.1:", port)
	}
	c = &cluster{binary: binary, secret: rand.Text()}
	peers := []string{address(), address(), address()}
	add := func(role string, number int, args ...string) *node {
		n := &node{name: fmt.Sprint(role, "-", number), http: address()}
		n.data = filepath.Join(dir, n.name)
		n.args = append([]string{role, "--data", n.data, "--http", n.http}, args...)
		return n
	}
	for i, rpc := range peers {
		pg := address()
		c.masters = append(c.masters, add("master", i, "--rpc", rpc, "--pg", pg, "--peers", strings.Join(peers, ","), "--dead-after", "30s"))
		c.masters[i].pg = pg
	}
	for i := range 4 {
		c.workers = append(c.workers, add("worker", i, "--rpc", address(), "--join", strings.Join(peers, ","), "--memory", "256MiB", "--slots", "1"))
	}
	return c, err
}

func (c *cluster) command(args ...string) *exec.Cmd {
	command := exec.Command(c.binary, args...)
	command.Env = append(os.Environ(), "SKEP_PASSWORD="+c.secret, "SKEP_CLUSTER_SECRET="+c.secret)
	return command
}

func (c *cluster) start(n *node, more ...string) error {
	log, err := os.OpenFile(n.data+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	n.process = c.command(append(n.args, more...)...)
	n.process.Stderr = log
	return n.process.Start()
}

// kill fails if the node has ended by itself.
func (n *node) kill() error {
	if n.process == nil || n.process.Process == nil || n.process.ProcessState != nil {
		return nil
	}
	if _, err := n.process.Process.Kill(), n.process.Wait(); n.process.ProcessState.Exited() {
		return fmt.Errorf("%s has crashed: %w", n.name, err)
	}
	return nil
}

func (c *cluster) connect(master *node) (*rig.Conn, error) {
	return rig.Connect(fmt.Sprintf("postgres://skep:%s@%s/skep?sslmode=disable&connect_timeout=10&statement_timeout=120000", c.secret, master.pg))
}

// A gauge is something that a node holds, and how much more of it a node that leaks nothing may end with.
var gauges = []struct {
	name  string
	slack float64
}{{"go_goroutines", 25}, {"process_open_fds", 15}, {"go_memstats_next_gc_bytes", 128 << 20}, {"skep_memory_used_bytes", 128 << 20}, {"scratch_bytes", 0}}

func (c *cluster) measure(n *node) (map[string]float64, error) {
	response, err := http.Get("http://skep:" + c.secret + "@" + n.http + "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	values := map[string]float64{}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		name, value, _ := strings.Cut(lines.Text(), " ")
		values[name], _ = strconv.ParseFloat(value, 64) // comments are not asked for
	}
	if values[gauges[0].name] == 0 {
		return nil, fmt.Errorf("%s gives no metrics: %s", n.name, response.Status)
	}
	return values, filepath.WalkDir(filepath.Join(n.data, "scratch"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				values["scratch_bytes"] += float64(info.Size())
			}
		}
		return nil
	})
}
