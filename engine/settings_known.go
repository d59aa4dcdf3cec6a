package engine

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
)

// setting declares one name that SET and SHOW know.
type setting struct {
	name, initial, summary string
	// apply checks a value, stores its meaning and returns the text to show. It is nil for what cannot be set.
	apply func(s *settings, value string) (string, error)
	// current, if set, computes the value.
	current func(*Session) string
	// reported settings are sent to clients when they change.
	reported bool
}

var knownSettings = []*setting{
	{name: "dialect", initial: "postgres", apply: setDialect, reported: true, summary: "hive or postgres: what text that both accept means"},
	{name: "search_path", initial: `"$user", public`, apply: setSearchPath, summary: "the schemas in which names are looked up"},
	{name: "TimeZone", initial: "UTC", apply: setZone, reported: true, summary: "the zone in which instants are read and shown"},
	timeout("statement_timeout", "0", "cancels statements that run longer", func(s *settings) *time.Duration { return &s.statementTimeout }),
	timeout("idle_in_transaction_session_timeout", "24h", "ends a session that waits longer in a transaction, and so frees its snapshot",
		func(s *settings) *time.Duration { return &s.idleTimeout }),
	count("max_recursion_rows", 100_000_000, "the most rows that the rounds of a recursive query may add", func(s *settings) *int { return &s.maxRecursionRows }),
	{name: "client_min_messages", initial: "notice", apply: setMessageLevel, summary: "warning or error silences notices"},
	flag("default_transaction_read_only", false, "refuses writes", func(s *settings) *bool { return &s.readOnly }),
	flag("export_blocks", false, "sends a query's rows as encoded batches", func(s *settings) *bool { return &s.exportBlocks }),
	flag("report_progress", false, "sends the progress of long statements as notices", func(s *settings) *bool { return &s.reportProgress }),
	flag("column_cache", true, "reads through the cache of decoded columns", func(s *settings) *bool { return &s.columnCache }),
	flag("plan_rewrites", true, "for tests: off skips every optional rule", func(s *settings) *bool { return &s.planRewrites }),
	flag("shuffle_to_files", false, "for tests: sends every shuffle through files", func(s *settings) *bool { return &s.shuffleToFiles }),
	flag("force_spill", false, "for tests: makes every operator spill", func(s *settings) *bool { return &s.forceSpill }),
	flag("tiny_batches", false, "for tests: passes three rows at a time", func(s *settings) *bool { return &s.tinyBatches }),
	flag("many_tasks", false, "for tests: gives every stage several tasks", func(s *settings) *bool { return &s.manyTasks }),
	flag("broadcast_joins", true, "off shuffles both sides of every join that has keys", func(s *settings) *bool { return &s.broadcastJoins }),
	flag("fail_first_attempts", false, "for tests: fails each task once", func(s *settings) *bool { return &s.failFirstAttempts }),

	{name: "mapreduce.job.queuename", apply: setQueue, summary: "the queue of this connection's jobs; empty for the user's own"},
	{name: "mapred.job.queue.name", apply: setQueue, summary: "the old name of mapreduce.job.queuename"},
	flag("hive.exec.dynamic.partition", true, "lets a query's rows choose their partitions", func(s *settings) *bool { return &s.dynamicPartitions }),
	flag("hive.variable.substitute", true, "replaces ${name} in statements", func(s *settings) *bool { return &s.substitution }),
	{name: "hive.exec.dynamic.partition.mode", initial: "nonstrict", apply: setPartitionMode, summary: "strict demands a fixed first partition column"},
	count("hive.exec.max.dynamic.partitions", 10_000, "the most partitions that one write may touch", func(s *settings) *int { return &s.maxDynamicPartitions }),
	reported(flag("hive.cli.print.header", false, "makes skep sql print column names", func(s *settings) *bool { return &s.printHeader })),
	fixed("hive.exec.default.partition.name", "__HIVE_DEFAULT_PARTITION__"),
	fixed("hive.support.quoted.identifiers", "column"),
	fixed("hive.default.nulls.last", "true"),
	fixed("hive.groupby.position.alias", "true"),
	fixed("hive.orderby.position.alias", "true"),
	fixed("hive.groupby.orderby.position.alias", "true"),
	fixed("hive.lazysimple.extended_boolean_literal", "false"),
	fixed("hive.compat", "0.12"),
	fixed("hive.test.currenttimestamp", ""),
	fixed("parquet.column.index.access", "false"),

	{name: "application_name", apply: acceptAny, reported: true, summary: "the client's name for itself"},
	{name: "extra_float_digits", initial: "1", apply: acceptAny, summary: "has no effect: floats are shown exactly"},
	{name: "lock_timeout", initial: "0", apply: acceptAny, summary: "has no effect: nothing waits for a lock"},
	reported(fixed("client_encoding", "UTF8", "UTF-8", "UNICODE", "SQL_ASCII")),
	reported(fixed("DateStyle", "ISO, MDY", "ISO", "ISO,MDY")),
	reported(fixed("IntervalStyle", "postgres")),
	fixed("bytea_output", "hex"),
	fixed("default_transaction_isolation", "repeatable read", "read committed", "read uncommitted"),
	fixed("transaction_isolation", "repeatable read", "read committed", "read uncommitted"),
	{
		name: "standard_conforming_strings", initial: "on", apply: only("standard_conforming_strings", "on", "true"), reported: true,
		current: func(s *Session) string { return onOff(!s.settings.dialect.BackslashEscapes) }, summary: "off in the hive dialect",
	},
	{name: "transaction_read_only", current: func(s *Session) string { return onOff(s.txn.readOnly) }},
	{name: "session_authorization", current: func(s *Session) string { return s.client.Principal.Name }, reported: true},
	{name: "is_superuser", current: func(s *Session) string { return onOff(s.user.Admin) }, reported: true},
	{name: "server_version", initial: "15.0", reported: true},
	{name: "server_version_num", initial: "150000"},
	{name: "server_encoding", initial: "UTF8", reported: true},
	{name: "integer_datetimes", initial: "on", reported: true},
	{name: "max_identifier_length", initial: strconv.Itoa(MaxNameBytes)},
	{name: "max_index_keys", initial: "32"},
	{name: "default_table_access_method", initial: "heap"},
	{name: "lc_collate", initial: "C"},
	{name: "lc_ctype", initial: "C"},
}

var settingsByKey, initialSettings = func() (map[string]*setting, *settings) {
	byKey, initial := map[string]*setting{}, &settings{values: iradix.New[string]()}
	for _, known := range knownSettings {
		byKey[strings.ToLower(known.name)] = known
		if known.apply == nil {
			continue
		}
		if _, err := known.apply(initial, known.initial); err != nil {
			panic(err)
		}
	}
	return byKey, initial
}()

func setQueue(s *settings, value string) (string, error) {
	// YARN lets a queue be named from the root of its tree.
	s.queue = strings.TrimPrefix(value, "root.")
	return value, nil
}

func invalidValue(name, value, hint string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %q", name, value).WithHint("%s", hint)
}

func flag(name string, initial bool, summary string, field func(*settings) *bool) *setting {
	spell := onOff
	if strings.HasPrefix(name, "hive.") {
		spell = strconv.FormatBool
	}
	return &setting{name: name, initial: spell(initial), summary: summary, apply: func(s *settings, value string) (string, error) {
		on, ok := convert.ParseBoolean(value)
		if !ok {
			return "", invalidValue(name, value, "Use on or off.")
		}
		*field(s) = on
		return spell(on), nil
	}}
}

func count(name string, initial int, summary string, field func(*settings) *int) *setting {
	return &setting{name: name, initial: strconv.Itoa(initial), summary: summary, apply: func(s *settings, value string) (_ string, err error) {
		if *field(s), err = strconv.Atoi(value); err != nil || *field(s) < 1 {
			return "", invalidValue(name, value, "Use a positive whole number.")
		}
		return value, nil
	}}
}

// fixed declares a setting that would change answers, and that Skep has in one position only.
func fixed(name, value string, synonyms ...string) *setting {
	return &setting{name: name, initial: value, summary: "cannot be changed", apply: only(name, value, synonyms...)}
}

func only(name, allowed string, synonyms ...string) func(*settings, string) (string, error) {
	return func(_ *settings, value string) (string, error) {
		for _, spelling := range append([]string{allowed}, synonyms...) {
			if strings.EqualFold(strings.Trim(value, "'"), spelling) {
				return allowed, nil
			}
		}
		return "", sqlerr.Unsupported(name+" = "+value).WithHint("Skep always behaves as with %q.", allowed)
	}
}

func reported(s *setting) *setting {
	s.reported = true
	return s
}

func acceptAny(_ *settings, value string) (string, error) { return value, nil }

func setDialect(s *settings, value string) (string, error) {
	if s.dialect = dialect.Named(strings.ToLower(value)); s.dialect == nil {
		return "", invalidValue("dialect", value, "Use hive or postgres.")
	}
	return s.dialect.Name, nil
}

func setSearchPath(s *settings, value string) (string, error) {
	s.searchPath = []string{}
	for name := range strings.SplitSeq(value, ",") {
		if name = strings.TrimSpace(name); strings.HasPrefix(name, `"`) {
			s.searchPath = append(s.searchPath, strings.Trim(name, `"`))
		} else if name != "" {
			s.searchPath = append(s.searchPath, strings.ToLower(name))
		}
	}
	return value, nil
}

func setZone(s *settings, value string) (string, error) {
	var known bool
	if s.zone, known = calendar.Zone(value); !known {
		return "", invalidValue("TimeZone", value, "Use a name such as Europe/London, or an offset east of UTC such as +05:30.")
	}
	return value, nil
}

var posixZone = regexp.MustCompile(`^(?i:GMT|UTC)([+-])(\d.*)$`)

// EastOfUTC respells a zone such as GMT-5, which in PostgreSQL is five hours ahead of UTC, and in Hive five behind.
func EastOfUTC(postgresZone string) string {
	parts := posixZone.FindStringSubmatch(postgresZone)
	if parts == nil {
		return postgresZone
	}
	return map[string]string{"+": "-", "-": "+"}[parts[1]] + parts[2]
}

func timeout(name, initial, summary string, field func(*settings) *time.Duration) *setting {
	return &setting{name: name, initial: initial, summary: summary + "; 0 is no limit", apply: func(s *settings, value string) (string, error) {
		interval, ok := convert.ParseInterval(value, "millisecond")
		if !ok || interval.Months != 0 || interval.Micros < 0 || interval.Micros > 365*calendar.Day {
			return "", invalidValue(name, value, "Use milliseconds, or a unit as in 30s or 5min.")
		}
		*field(s) = time.Duration(interval.Micros) * time.Microsecond
		return value, nil
	}}
}

func setMessageLevel(s *settings, value string) (string, error) {
	switch level := strings.ToLower(value); strings.TrimRight(level, "12345") {
	case "debug", "log", "info", "notice", "warning", "error":
		s.notices = level != "warning" && level != "error"
		return level, nil
	}
	return "", invalidValue("client_min_messages", value, "Use notice, warning or error.")
}

func setPartitionMode(s *settings, value string) (string, error) {
	// Hive takes every other word for nonstrict, and scripts misspell it.
	s.strictPartitions = strings.EqualFold(value, "strict")
	return value, nil
}
