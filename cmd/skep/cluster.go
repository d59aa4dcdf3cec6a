package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"skep/internal/rpc"
	"skep/internal/vfs"
	"skep/server"
	"skep/server/config"
	"skep/server/node"
)

const (
	clusterStartTimeout = time.Minute
	maxTrialWorkers     = 64
)

// trialCluster is a cluster of processes on this machine.
type trialCluster struct {
	data, pg, http   string
	masters, workers int
	out              io.Writer

	layout  clusterLayout
	members []*member
	running sync.WaitGroup
}

// clusterLayout is what must stay the same when the cluster starts again.
type clusterLayout struct {
	Secret  string   `json:"secret"`
	Masters []string `json:"masters"`
}

type member struct {
	name, folder string
	isMaster     bool
	process      *exec.Cmd
	ended        chan struct{}
}

func newClusterCommand() *cobra.Command {
	var c trialCluster
	up := &cobra.Command{
		Use:   "up",
		Short: "Run masters and workers as separate processes on this machine",
		Long: "Run masters and workers as separate processes on this machine, until it is interrupted.\n\n" +
			"Kill any of them to see what happens. Each has a folder and a log in the data folder, and takes its other settings from the environment.",
		Example: "  skep cluster up --masters 3 --workers 4",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			c.out = command.OutOrStdout()
			return c.run(ctx)
		},
	}
	flags := up.Flags()
	flags.StringVar(&c.data, "data", "skep-cluster", "the `folder` for all the nodes' data")
	flags.IntVar(&c.masters, "masters", 3, "1, 3 or 5")
	flags.IntVar(&c.workers, "workers", 4, "the number of workers")
	flags.StringVar(&c.pg, "pg", defaultPG, "the first master's `address` for PostgreSQL clients; the others take the next ports")
	flags.StringVar(&c.http, "http", defaultHTTP, "the first master's `address` for HTTP; the others take the next ports")
	command := &cobra.Command{Use: "cluster", Short: "Try a cluster on this machine", Example: up.Example, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.AddCommand(up)
	return command
}

func (c *trialCluster) run(ctx context.Context) error {
	if c.masters != 1 && c.masters != 3 && c.masters != 5 || c.workers < 1 || c.workers > maxTrialWorkers {
		return fmt.Errorf("a cluster on one machine has 1, 3 or 5 masters, and 1 to %d workers", maxTrialWorkers)
	}
	if err := c.loadLayout(); err != nil {
		return err
	}
	ctx, stopMembers := context.WithCancel(ctx)
	defer c.running.Wait()
	defer stopMembers()
	if err := c.startMembers(ctx); err != nil {
		return err
	}
	if err := c.awaitReady(ctx); err != nil {
		return err
	}
	c.describe()
	for _, m := range c.members {
		c.running.Go(func() {
			if <-m.ended; ctx.Err() == nil {
				fmt.Fprintf(c.out, "%s has ended: %s\n", m.name, m.process.ProcessState)
			}
		})
	}
	c.running.Wait()
	return nil
}

func (c *trialCluster) loadLayout() error {
	file := filepath.Join(c.data, "cluster.json")
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return c.makeLayout(file)
	}
	if err == nil {
		err = json.Unmarshal(text, &c.layout)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", file, err)
	}
	if len(c.layout.Masters) != c.masters {
		return fmt.Errorf("%s was made with --masters %d", c.data, len(c.layout.Masters))
	}
	return nil
}

func (c *trialCluster) makeLayout(file string) error {
	c.layout.Secret = cmp.Or(os.Getenv(node.SecretVariable), rand.Text())
	// These ports are below the range from which the system hands out its own, so they will be free next time too.
	for port := 8020; len(c.layout.Masters) < c.masters; port++ {
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
		if err == nil {
			c.layout.Masters = append(c.layout.Masters, listener.Addr().String())
			listener.Close()
		} else if !errors.Is(err, syscall.EADDRINUSE) {
			return err
		}
	}
	text, err := json.Marshal(c.layout)
	if err == nil {
		err = vfs.MkdirAll(vfs.OS{}, filepath.Clean(c.data))
	}
	if err != nil {
		return err
	}
	return vfs.ReplaceFile(vfs.OS{}, file, text)
}

// nextPort moves an address some ports up, unless it asks for any port.
func nextPort(address string, steps int) string {
	host, port, _ := net.SplitHostPort(address)
	if number, err := strconv.Atoi(port); err == nil && number != 0 {
		return net.JoinHostPort(host, strconv.Itoa(number+steps))
	}
	return address
}

func (c *trialCluster) startMembers(ctx context.Context) (err error) {
	masters := strings.Join(c.layout.Masters, ",")
	for i := 0; i < c.masters && err == nil; i++ {
		err = c.start(ctx, "master", i, "--rpc", c.layout.Masters[i], "--peers", masters, "--pg", nextPort(c.pg, i), "--http", nextPort(c.http, i))
	}
	for i := 0; i < c.workers && err == nil; i++ {
		err = c.start(ctx, "worker", i, "--rpc", "127.0.0.1:0", "--join", masters, "--http", "127.0.0.1:0")
	}
	return err
}

func (c *trialCluster) start(ctx context.Context, role string, index int, args ...string) error {
	m := &member{name: fmt.Sprintf("%s-%d", role, index+1), isMaster: role == "master", ended: make(chan struct{})}
	m.folder = filepath.Join(c.data, m.name)
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(m.folder+".log", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	m.process = exec.CommandContext(ctx, program, append([]string{role, "--data", m.folder}, args...)...)
	// The workers share the machine, unless the environment says otherwise.
	shares := []string{fmt.Sprint("SKEP_MEMORY=", int64(config.DefaultMemory())/int64(c.workers)), fmt.Sprint("SKEP_SLOTS=", max(1, runtime.GOMAXPROCS(0)/c.workers))}
	m.process.Env = append(append(shares, os.Environ()...), node.SecretVariable+"="+c.layout.Secret)
	m.process.Stdout, m.process.Stderr, m.process.WaitDelay = log, log, 5*time.Second
	m.process.Cancel = func() error { return m.process.Process.Signal(syscall.SIGTERM) }
	if err := m.process.Start(); err != nil {
		return err
	}
	c.members = append(c.members, m)
	c.running.Go(func() {
		_ = m.process.Wait() // Its state says how it ended.
		close(m.ended)
	})
	return nil
}

// awaitReady returns when every node has announced itself in its log, and every master has heard from a worker.
func (c *trialCluster) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, clusterStartTimeout)
	defer cancel()
	for {
		ready := true
		for _, m := range c.members {
			log, err := os.ReadFile(m.folder + ".log")
			select {
			case <-m.ended:
				return fmt.Errorf("%s did not start: %s", m.name, strings.TrimSpace(string(log)))
			default:
				ready = ready && err == nil && strings.Contains(string(log), "  RPC ") && m.isReady(ctx)
			}
		}
		if ready {
			return nil
		}
		if err := rpc.Pause(ctx, 50*time.Millisecond); err != nil {
			return fmt.Errorf("the cluster did not start; the logs are in %s: %w", c.data, err)
		}
	}
}

func (m *member) isReady(ctx context.Context) bool {
	if !m.isMaster {
		return true
	}
	address, err := server.FindAddress(m.folder)
	if err != nil {
		return false
	}
	client := clientOf(address)
	defer client.HTTP.CloseIdleConnections()
	response, err := client.Send(ctx, http.MethodGet, "/health/ready", nil, nil)
	return err == nil && response.Body.Close() == nil
}

var announcedPort = regexp.MustCompile(`(?m)^ +(HTTP|RPC) +(\S+)$`)

func (c *trialCluster) describe() {
	fmt.Fprintf(c.out, "%s %s\n", servingBanner, c.data)
	passwordFile := ""
	for _, m := range c.members {
		fmt.Fprintf(c.out, "  %-10s pid %d", m.name, m.process.Process.Pid)
		if address, err := server.FindAddress(m.folder); err == nil {
			fmt.Fprintf(c.out, "  PostgreSQL %s  HTTP %s", address.PG, address.HTTP)
			passwordFile = cmp.Or(passwordFile, server.PasswordFile(m.folder))
		} else if log, err := os.ReadFile(m.folder + ".log"); err == nil {
			for _, port := range announcedPort.FindAllSubmatch(log, -1) {
				fmt.Fprintf(c.out, "  %s %s", port[1], port[2])
			}
		}
		fmt.Fprintln(c.out)
	}
	first := c.members[0].folder
	fmt.Fprintf(c.out, "Connect to any master, as in\n  skep sql --data %s\n  skep dfsadmin --data %[1]s -report\n", shellQuote(first))
	if address, err := server.FindAddress(first); err == nil {
		printPsqlLine(c.out, address.PG, passwordFile)
	}
}
