package streaming

import (
	"fmt"
	"slices"
	"strings"

	"skep/dfs"
)

// shipment is a file that the flags ask for.
type shipment struct {
	// location is a local name, unless inDFS. link is "" or starts with "#".
	location, link string
	inDFS, archive bool
}

func newShipment(name string, inDFS, archive bool) shipment {
	location, _, _ := strings.Cut(name, "#")
	return shipment{location, name[len(location):], inDFS || strings.HasPrefix(location, "hdfs:"), archive}
}

// flags is a command line. Most flags only set a property.
type flags struct {
	properties properties
	// inputs may be patterns with commas in them.
	inputs, env []string
	shipments   []shipment
}

var flagProperties = map[string]string{
	"output": outputProperty, "mapper": mapperProperty, "combiner": combinerProperty, "reducer": reducerProperty, "numReduceTasks": reducersProperty,
	"inputformat": inputFormatProperty, "outputformat": outputFormatProperty, "partitioner": partitionerProperty,
}

var (
	genericFlags = []string{"D", "files", "archives", "fs", "jt", "conf", "libjars"}
	otherFlags   = []string{"input", "file", "cmdenv", "jobconf", "cacheFile", "cacheArchive", "io", "inputreader", "mapdebug", "reducedebug"}
)

func parseFlags(args []string) (*flags, error) {
	f, late := &flags{properties: properties{}}, false
	for len(args) > 0 {
		word := args[0]
		name := strings.TrimPrefix(strings.TrimPrefix(word, "-"), "-")
		if args = args[1:]; name == word {
			return nil, fmt.Errorf("unexpected argument %q: a command with arguments needs quotes", word)
		}
		if setting, joined := strings.CutPrefix(name, "D"); joined && setting != "" {
			name, args = "D", append([]string{setting}, args...)
		}
		generic := slices.Contains(genericFlags, name)
		if generic && late {
			return nil, fmt.Errorf("-%s must come before the other flags", name)
		}
		switch late = !generic; {
		case name == "lazyOutput":
			f.properties.set(lazyProperty, "true")
			continue
		case name == "verbose":
			continue
		case !generic && flagProperties[name] == "" && !slices.Contains(otherFlags, name):
			return nil, fmt.Errorf("there is no flag %s", word)
		case len(args) == 0:
			return nil, fmt.Errorf("%s needs a value", word)
		}
		count := 1
		// The shell may have expanded a pattern.
		for (name == "input" || name == "file") && count < len(args) && !strings.HasPrefix(args[count], "-") {
			count++
		}
		for _, value := range args[:count] {
			if err := f.apply(name, value); err != nil {
				return nil, err
			}
		}
		args = args[count:]
	}
	return f, nil
}

func (f *flags) apply(name, value string) error {
	switch name {
	case "D", "jobconf", "cmdenv":
		key, setting, found := strings.Cut(value, "=")
		if !found || key == "" {
			return fmt.Errorf("-%s takes NAME=VALUE, not %q", name, value)
		}
		if name == "cmdenv" {
			f.env = append(f.env, value)
		} else {
			f.properties.set(key, setting)
		}
	case "input":
		f.inputs = append(f.inputs, value)
	case "file":
		f.shipments = append(f.shipments, shipment{location: value, inDFS: strings.HasPrefix(value, "hdfs:")})
	case "files", "archives", "cacheFile", "cacheArchive":
		for _, file := range dfs.SplitList(value) {
			f.shipments = append(f.shipments, newShipment(file, strings.HasPrefix(name, "cache"), name == "archives" || name == "cacheArchive"))
		}
	case "io":
		for _, property := range ioProperties {
			f.properties.set(property, value)
		}
	case "fs", "jt":
		if value == "local" || strings.HasPrefix(value, "file:") {
			return fmt.Errorf("-%s %s is not supported: use --data for a cluster of one", name, value)
		}
	default:
		if flagProperties[name] == "" {
			return fmt.Errorf("-%s is not supported", name)
		}
		f.properties.set(flagProperties[name], value)
	}
	return nil
}

// LocalFiles names the local files that a command line ships.
func LocalFiles(args []string) (names []string) {
	f, err := parseFlags(args)
	if err != nil {
		return nil
	}
	for _, s := range f.shipments {
		if !s.inDFS {
			names = append(names, s.location)
		}
	}
	return names
}

// splitCommand cuts a command at blanks. Quotes group, and nothing escapes.
func splitCommand(command string) (words []string, _ error) {
	var word []byte
	var quote byte
	started := false
	for _, c := range []byte(command + " ") {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, started = c, true
		case quote != 0 || c != ' ' && c != '\t' && c != '\n' && c != '\r':
			word, started = append(word, c), true
		case started:
			words, word, started = append(words, string(word)), nil, false
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("the command %q never closes its quote", command)
	}
	return words, nil
}
