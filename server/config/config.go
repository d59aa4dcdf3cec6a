// Package config gathers a node's settings. Each has one name, as a flag, in the configuration file, and after SKEP_ in
// the environment. Flags win over the environment, that over the file, and that over Hadoop's *-site.xml.
package config

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"skep/dfs"
	"skep/dfs/block"
	"skep/internal/bytesize"
	"skep/mrruntime/schedule"
	"skep/wire"
)

// Role is what a process does.
type Role uint8

// The roles. Serve is a master and a worker in one.
const (
	Master Role = 1 << iota
	Worker
	Serve = Master | Worker
)

// Is reports whether the role includes another.
func (r Role) Is(other Role) bool { return r&other != 0 }

// Config holds a node's settings. The table in flags.go describes them.
type Config struct {
	Data, PG, HTTP, RPC string
	Peers, Join         []string
	Rack                string
	// Memory is zero for a share of the machine's.
	Memory                Size
	Slots, MaxConnections int
	// Settings are what every connection starts with.
	Settings map[string]string

	Replication                   int
	BlockSize, Reserve, ScrubRate Size
	Trash, SilentAfter, DeadAfter time.Duration

	Scheduler   string
	Queues      []schedule.Queue
	MaxAttempts int
	Speculative bool

	Scheduling

	LogLevel, LogFormat string

	// Ignored lists the settings in Hadoop's files that have no effect.
	Ignored []string
}

// Defaults returns the settings of a node that is given none.
func Defaults() *Config {
	return &Config{
		Data: "skep-data", PG: "127.0.0.1:5433", HTTP: "127.0.0.1:9870", Slots: runtime.GOMAXPROCS(0), MaxConnections: wire.DefaultMaxConnections,
		Replication: dfs.DefaultReplication, BlockSize: dfs.DefaultBlockSize, Reserve: block.DefaultReserve, ScrubRate: 4 << 20,
		Trash: 7 * 24 * time.Hour, SilentAfter: 5 * time.Second, DeadAfter: time.Minute,
		Scheduler: string(schedule.Fair), MaxAttempts: 4, Speculative: true, LogLevel: "info", LogFormat: "text",
		Scheduling: defaultScheduling,
	}
}

// Layout is how new files are stored.
func (c *Config) Layout() dfs.Layout {
	return dfs.Layout{Replication: c.Replication, BlockSize: int64(c.BlockSize)}
}

// Schedule configures the scheduler.
func (c *Config) Schedule() schedule.Config {
	config := schedule.Config{Policy: schedule.Policy(c.Scheduler), Queues: c.Queues, MaxAttempts: c.MaxAttempts}
	if !c.Speculative {
		config.SpeculateAfter = -1
	}
	return config
}

// Logger returns a structured logger with the configured level and format.
func (c *Config) Logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(c.LogLevel)) != nil {
		return nil, fmt.Errorf("log-level must be debug, info, warn or error, not %q", c.LogLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	switch c.LogFormat {
	case "text":
		return slog.New(slog.NewTextHandler(to, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, options)), nil
	}
	return nil, fmt.Errorf("log-format must be text or json, not %q", c.LogFormat)
}

// Check refuses settings with which a node of the role cannot run.
func (c *Config) Check(role Role) error {
	switch {
	case c.Data == "":
		return errors.New("--data must name a folder")
	case role == Master && c.RPC == "":
		return errors.New("a master needs --rpc HOST:PORT, where its workers and the other masters reach it")
	case slices.ContainsFunc(slices.Concat(c.Peers, c.Join), func(address string) bool { _, _, err := net.SplitHostPort(address); return err != nil }):
		return errors.New("each address in --peers and --join must be HOST:PORT")
	case role == Worker && len(c.Join) == 0:
		return errors.New("a worker needs --join with the RPC address of a master")
	case role == Worker && c.RPC == "", role == Worker && isLoopback(c.RPC) && slices.ContainsFunc(c.Join, isElsewhere):
		return errors.New("a worker that joins another machine needs --rpc HOST:PORT, where the other nodes reach it")
	case role.Is(Master) && len(c.Peers) > 0 && !slices.Contains(c.Peers, c.RPC):
		return fmt.Errorf("--peers must list every master, and lacks this one's --rpc address, %q", c.RPC)
	case role.Is(Master) && (len(c.Peers) > 0 && len(c.Peers)%2 == 0 || len(slices.Compact(slices.Sorted(slices.Values(c.Peers)))) < len(c.Peers)):
		return errors.New("--peers must list 1, 3 or 5 different masters")
	case c.Slots < 1 || c.MaxConnections < 1 || c.Replication < 1 || c.MaxAttempts < 1 || c.ScrubRate < 1 || c.BlockSize < 1 || c.Reserve < 1:
		return errors.New("slots, max-connections, replication, max-attempts, scrub-rate, block-size and reserve must be positive")
	case c.Memory != 0 && c.Memory < 16<<20:
		return fmt.Errorf("memory must be at least 16 MiB, not %d bytes", c.Memory)
	case c.Trash <= 0 || c.DeadAfter <= 0 || c.SilentAfter < 100*time.Millisecond:
		return errors.New("trash and dead-after must be positive, and silent-after at least 100ms")
	}
	_, err := c.Logger(io.Discard)
	return errors.Join(err, c.Layout().Check(), c.Schedule().Check(), c.check())
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func isElsewhere(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	machine, _ := os.Hostname()
	return host != "" && host != machine && !isLoopback(address)
}

// Size is a number of bytes that can be written with a unit.
type Size int64

// Set implements pflag.Value.
func (s *Size) Set(text string) error {
	size, err := bytesize.Parse(text)
	*s = Size(size)
	return err
}

func (s *Size) String() string { return strings.ReplaceAll(bytesize.Format(int64(*s)), " ", "") }

// Type implements pflag.Value.
func (*Size) Type() string { return "size" }
