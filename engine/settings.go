package engine

import (
	"maps"
	"slices"
	"strings"
	"time"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

	"skep/sql/dialect"
	"skep/sql/sqlerr"
)

// settings never changes once made, so that transactions and savepoints can return to one.
type settings struct {
	// values holds the text of what has been set, under settingKey.
	values *iradix.Tree[string]

	dialect          *dialect.Features
	searchPath       []string
	zone             *time.Location
	statementTimeout time.Duration
	idleTimeout      time.Duration
	readOnly         bool
	notices          bool
	reportProgress   bool
	exportBlocks     bool
	printHeader      bool
	queue            string
	maxRecursionRows int

	columnCache, planRewrites, shuffleToFiles, failFirstAttempts bool
	forceSpill, tinyBatches, manyTasks, broadcastJoins           bool

	dynamicPartitions, strictPartitions bool
	maxDynamicPartitions                int
	substitution, hasVariables          bool
}

const variablePrefix = "hivevar:"

// settingKey folds the spellings of one name together. Only variables tell letter cases apart.
func settingKey(name string) string {
	key := strings.ToLower(name)
	switch {
	case strings.HasPrefix(key, variablePrefix):
		return variablePrefix + name[len(variablePrefix):]
	case key == "hive.local.time.zone":
		return "timezone"
	}
	return strings.TrimPrefix(key, "hiveconf:")
}

func unknownSetting(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name).
		WithHint("SHOW ALL lists the settings. A variable is set with SET hivevar:name=value.")
}

func (s *settings) with(name, value string) (*settings, error) {
	key, next := settingKey(name), *s
	known := settingsByKey[key]
	switch {
	case known != nil && known.apply == nil:
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "parameter %q cannot be changed", name)
	case known != nil:
		var err error
		if value, err = known.apply(&next, value); err != nil {
			return nil, err
		}
	case strings.HasPrefix(key, "env:"), key == "role":
		return nil, sqlerr.Unsupported("setting " + name)
	case !strings.ContainsAny(name, ".:") && !s.dialect.HiveOutput:
		return nil, unknownSetting(name)
	default:
		next.hasVariables = true
	}
	var replaced bool
	if next.values, _, replaced = s.values.Insert([]byte(key), value); known == nil && !replaced && s.values.Len() >= MaxVariables {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session may have at most %d variables", MaxVariables)
	}
	return &next, nil
}

// reset gives a setting the value that it has in defaults.
func (s *settings) reset(name string, defaults *settings) (*settings, error) {
	key := settingKey(name)
	value, given := defaults.values.Get([]byte(key))
	if known := settingsByKey[key]; !given && known != nil {
		value = known.initial
	}
	next, err := s.with(name, value)
	if err == nil && !given {
		next.values, _, _ = next.values.Delete([]byte(key))
	}
	return next, err
}

// dialectChosen reports whether the client has said which dialect it means.
func (s *settings) dialectChosen() bool { return s.given("dialect") != "" }

// given is the text that a key has been set to, or "".
func (s *settings) given(key string) string {
	value, _ := s.values.Get([]byte(key))
	return value
}

// each yields what has been set, in the order of the keys.
func (s *settings) each(yield func(key, value string) bool) {
	s.values.Root().Walk(func(key []byte, value string) bool { return !yield(string(key), value) })
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

// withAll takes an empty dialect for one that has not been chosen, whatever the server's own is.
func (s *settings) withAll(values map[string]string) (_ *settings, err error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if name == "dialect" && values[name] == "" {
			s, err = s.reset(name, initialSettings)
		} else {
			s, err = s.with(name, values[name])
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *settings) lookup(name string) (string, bool) {
	key := settingKey(name)
	if value, found := s.values.Get([]byte(key)); found {
		return value, true
	}
	if known := settingsByKey[key]; known != nil {
		return known.initial, true
	}
	return "", false
}
