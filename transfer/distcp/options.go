package distcp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"skep/internal/tool"
)

// Usage is the command's help.
const Usage = `Usage: skep distcp [-D name=value]... [OPTION]... SOURCE... TARGET

A location is a path in the DFS, file:///path on the server's disk, s3://bucket/path, or
webhdfs://[user@]host:port/path (swebhdfs:// with TLS) in another cluster. A source may be a pattern.

  -update              copy the files that are missing or differ
  -overwrite           copy every file
  -skipcrccheck        with -update, trust a target of the same size that is not older
  -delete              with -update or -overwrite, remove what the sources lack
  -i                   go on when a file cannot be copied, and name it
  -m N                 use at most N tasks (default 20)
  -bandwidth MB        copy at most so many megabytes a second in each task
  -p[ugptr]            keep the user, group, permission, times and replication, in the DFS
  -f FILE              read the sources from a file, one a line
  -filters FILE        leave out the paths that match a regular expression of this local file
  -passwordfile FILE   read the other cluster's password from a file in the DFS

With -update or -overwrite, what a source folder holds is copied, and not the folder itself.

Example:
  skep distcp -update /data/sales s3://lake/sales`

// Hadoop's exit statuses, as a shell sees them.
const (
	invalidArgument = 255
	duplicateInput  = 254
	unknownError    = 25
)

func invalid(format string, args ...any) error {
	return tool.Exit{Status: invalidArgument, Cause: fmt.Errorf(format, args...)}
}

type options struct {
	update, overwrite, skipCRC, delete, ignoreFailures bool
	tasks                                              int
	bandwidth                                          float64
	preserve, list, filters, passwordFile              string
	sources                                            []string
	target                                             string
}

// These tune Hadoop's ways, and change nothing here.
var (
	idleSwitches = []string{"-atomic", "-direct", "-v", "-useiterator"}
	idleValues   = []string{"-strategy", "-log", "-tmp", "-numListstatusThreads", "-blocksperchunk", "-copybuffersize"}
)

func parse(args []string) (o options, err error) {
	tasks, bandwidth := "20", "0"
	switches := map[string]*bool{"-update": &o.update, "-overwrite": &o.overwrite, "-skipcrccheck": &o.skipCRC, "-delete": &o.delete, "-i": &o.ignoreFailures}
	values := map[string]*string{"-m": &tasks, "-bandwidth": &bandwidth, "-f": &o.list, "-filters": &o.filters, "-passwordfile": &o.passwordFile}
	for _, name := range idleValues {
		values[name] = new(string)
	}
	for i := 0; i < len(args); i++ {
		switch name := strings.Replace(args[i], "--", "-", 1); {
		case !strings.HasPrefix(name, "-"):
			o.sources = append(o.sources, args[i])
		case switches[name] != nil:
			*switches[name] = true
		case values[name] != nil && i+1 == len(args):
			return o, invalid("%s needs a value", name)
		case values[name] != nil:
			i++
			*values[name] = args[i]
		case name == "-p":
			o.preserve = "ugptr"
		case strings.HasPrefix(name, "-p") && strings.Trim(name[2:], "rbugpcaxte") == "":
			o.preserve = name[2:]
		case !slices.Contains(idleSwitches, name):
			name, _, _ = strings.Cut(name, "=")
			return o, invalid("the option %s is not supported; see skep distcp --help", name)
		}
	}
	if o.tasks, err = strconv.Atoi(tasks); err != nil || o.tasks < 1 {
		return o, invalid("-m needs a number of tasks, not %q", tasks)
	}
	if o.bandwidth, err = strconv.ParseFloat(bandwidth, 64); err != nil || o.bandwidth < 0 {
		return o, invalid("-bandwidth needs a number of megabytes, not %q", bandwidth)
	}
	switch {
	case o.list != "" && len(o.sources) != 1, o.list == "" && len(o.sources) < 2:
		return o, invalid("give the sources, or -f and a file that lists them, and then the target")
	case o.update && o.overwrite:
		return o, invalid("-update and -overwrite exclude each other")
	case o.delete && !o.update && !o.overwrite:
		return o, invalid("-delete needs -update or -overwrite")
	}
	o.sources, o.target = o.sources[:len(o.sources)-1], o.sources[len(o.sources)-1]
	return o, nil
}

// LocalFiles names the files of the caller's disk that the arguments mention.
func LocalFiles(args []string) []string {
	if i := slices.Index(args, "-filters"); i >= 0 && i+1 < len(args) {
		return args[i+1 : i+2]
	}
	return nil
}
