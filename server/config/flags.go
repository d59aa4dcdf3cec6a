package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// define declares the settings that matter to a role.
func (c *Config) define(flags *pflag.FlagSet, role Role) {
	flags.StringVar(&c.Data, "data", c.Data, "data folder")
	flags.StringVar(&c.RPC, "rpc", c.RPC, "host:port at which other nodes reach this one; needs SKEP_CLUSTER_SECRET")
	flags.StringVar(&c.HTTP, "http", c.HTTP, "host:port for HTTP")
	flags.StringVar(&c.LogLevel, "log-level", c.LogLevel, "debug, info, warn or error")
	flags.StringVar(&c.LogFormat, "log-format", c.LogFormat, "text or json")
	flags.DurationVar(&c.SilentAfter, "silent-after", c.SilentAfter, "silence after which a worker's tasks run elsewhere")
	if role.Is(Master) {
		flags.StringVar(&c.PG, "pg", c.PG, "host:port for Postgres clients")
		flags.IntVar(&c.MaxConnections, "max-connections", c.MaxConnections, "the most Postgres clients at once")
		flags.StringToStringVar(&c.Settings, "set", c.Settings, "name=value: a setting that every connection starts with")
		flags.StringSliceVar(&c.Peers, "peers", c.Peers, "RPC addresses of all the masters")
		flags.IntVar(&c.Replication, "replication", c.Replication, "replicas that a new file wants")
		flags.Var(&c.BlockSize, "block-size", "block size of new files")
		flags.DurationVar(&c.Trash, "trash", c.Trash, "how long deleted files stay recoverable")
		flags.DurationVar(&c.DeadAfter, "dead-after", c.DeadAfter, "silence after which a worker's blocks are replicated again")
		flags.StringVar(&c.Scheduler, "scheduler", c.Scheduler, "fair, fifo or capacity")
		flags.IntVar(&c.MaxAttempts, "max-attempts", c.MaxAttempts, "how often a task may fail")
		flags.BoolVar(&c.Speculative, "speculative", c.Speculative, "start a second attempt of a slow task")
		c.Scheduling.define(flags)
	}
	if role.Is(Worker) {
		flags.StringVar(&c.Rack, "rack", c.Rack, "name of the worker's rack")
		flags.Var(&c.Memory, "memory", "memory for queries and caches (default: half of the machine's)")
		flags.IntVar(&c.Slots, "slots", c.Slots, "tasks that run at once")
		flags.Var(&c.Reserve, "reserve", "disk space that blocks and spills leave free")
		flags.Var(&c.ScrubRate, "scrub-rate", "bytes a second at which replicas are checked")
	}
	if role == Worker {
		flags.StringSliceVar(&c.Join, "join", c.Join, "RPC addresses of masters")
	}
}

// EnvironmentName is the variable for a setting.
func EnvironmentName(setting string) string {
	return "SKEP_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

// Bind adds a role's flags. Once they are parsed, load fills in the rest from the other sources, and checks the result.
func (c *Config) Bind(flags *pflag.FlagSet, role Role) (load func() error) {
	if role == Worker {
		// Many workers may share a machine, so none takes a fixed port unasked.
		c.HTTP, c.RPC = "", "127.0.0.1:0"
	}
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	c.define(own, role)
	flags.AddFlagSet(own)
	file := flags.String("config", "", "configuration file, in TOML")
	hadoop := flags.String("conf", "", "folder with Hadoop's *-site.xml files")
	return func() error {
		settings := layers{}
		if folder := cmp.Or(*hadoop, os.Getenv("SKEP_CONF")); folder != "" {
			if err := c.readHadoop(folder, role, settings); err != nil {
				return err
			}
		}
		if path := cmp.Or(*file, os.Getenv("SKEP_CONFIG")); path != "" {
			if err := c.readFile(path, settings); err != nil {
				return err
			}
		}
		own.VisitAll(func(flag *pflag.Flag) {
			if name := EnvironmentName(flag.Name); os.Getenv(name) != "" {
				settings[flag.Name] = value{os.Getenv(name), name}
			}
		})
		if err := settings.apply(own); err != nil {
			return err
		}
		return c.Check(role)
	}
}

// layers holds, for each setting, the value from the strongest source read so far.
type layers map[string]value

type value struct{ text, source string }

// apply sets the flags that were not given. One file serves every role, so other roles' settings are passed over.
func (l layers) apply(flags *pflag.FlagSet) error {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if flag := flags.Lookup(name); flag != nil && !flag.Changed {
			if err := flag.Value.Set(l[name].text); err != nil {
				return fmt.Errorf("%s, from %s, cannot be %q: %w", name, l[name].source, l[name].text, err)
			}
		}
	}
	return nil
}

func isSetting(name string) bool {
	return slices.ContainsFunc([]Role{Master, Worker}, func(role Role) bool {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		Defaults().define(flags, role)
		return flags.Lookup(name) != nil
	})
}
