package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"skep/mrruntime/schedule"
)

const queueTable = "queue"

// fileQueue is a schedule.Queue as the file spells it.
type fileQueue struct {
	Name           string   `toml:"name"`
	Weight         float64  `toml:"weight"`
	MinSlots       int      `toml:"min-slots"`
	MaxPercent     float64  `toml:"max-percent"`
	MaxRunningJobs int      `toml:"max-running-jobs"`
	Users          []string `toml:"users"`
}

func (c *Config) readFile(path string, settings layers) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("cannot read the configuration file: %w", err)
	}
	var document map[string]any
	if err := toml.Unmarshal(data, &document); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return fmt.Errorf("%s, line %d: %w", path, line, err)
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	for name, setting := range document {
		if name == queueTable {
			err = c.readQueues(setting)
		} else if !isSetting(name) {
			err = fmt.Errorf("there is no setting called %q", name)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		settings[name] = value{asText(setting), path}
	}
	return nil
}

func asText(setting any) string {
	list, isList := setting.([]any)
	if !isList {
		return fmt.Sprint(setting)
	}
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = fmt.Sprint(item)
	}
	return strings.Join(items, ",")
}

// readQueues decodes the queues apart from the rest, so that a misspelt key in one is refused.
func (c *Config) readQueues(tables any) error {
	alone, err := toml.Marshal(map[string]any{queueTable: tables})
	if err != nil {
		return err
	}
	var file struct{ Queue []fileQueue }
	if err := toml.NewDecoder(bytes.NewReader(alone)).DisallowUnknownFields().Decode(&file); err != nil {
		return fmt.Errorf("a [[queue]] takes name, weight, min-slots, max-percent, max-running-jobs and users: %w", err)
	}
	c.Queues = nil
	for _, queue := range file.Queue {
		c.Queues = append(c.Queues, schedule.Queue(queue))
	}
	return nil
}
