// Package distcp copies files among the DFS, the server's disk, S3 and other clusters, as a MapReduce job with the options
// of Hadoop's DistCp.
package distcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"skep/dfs"
	"skep/engine/storage"
	"skep/internal/auth"
	"skep/internal/tool"
	"skep/mrruntime"
	"skep/transfer/maponly"
)

// Tool is distcp on a master.
type Tool struct {
	FS      *dfs.FS
	Cluster mrruntime.Cluster
	// DataFolder is the server's own, which no copy may write to.
	DataFolder string
}

// Check implements tool.Tool.
func (Tool) Check(args []string) error {
	_, err := parse(maponly.TakeProperties(tool.Call{Args: args}).Args)
	return err
}

// run is one use of the tool.
type run struct {
	Tool
	options
	lister
	call    tool.Call
	who     dfs.Principal
	store   *storage.Store
	outcome tool.Outcome
	// wanted is what the target is to hold, and present what it holds.
	wanted, present tree
}

// Run implements tool.Tool.
func (t Tool) Run(ctx context.Context, call tool.Call) (_ tool.Outcome, err error) {
	r := &run{Tool: t, call: maponly.TakeProperties(call), who: dfs.As(call.User)}
	if r.options, err = parse(r.call.Args); err != nil {
		return r.outcome, err
	}
	snapshot, err := t.FS.Snapshot(ctx)
	if err != nil {
		return r.outcome, err
	}
	defer snapshot.Release()
	node := t.FS.Journal().Node()
	r.store = storage.NewStore(t.FS.Client(), node)
	moment := storage.Uploads{Journal: t.FS.Journal()}.AsOf(snapshot.View)
	r.lister = lister{ctx, t.FS, storage.Lister{Context: ctx, Tree: dfs.NewTree(snapshot.View, r.who), Master: node.Address(), ShowHidden: true, Moment: moment}, remotes{}, storage.MaxFiles}
	status := invalidArgument
	if err = r.prepare(); err == nil {
		status, err = unknownError, r.copyAll()
	}
	if _, hasStatus := errors.AsType[tool.Exit](err); err != nil && !hasStatus {
		err = tool.Exit{Status: status, Cause: err}
	}
	return r.outcome, err
}

// resolve gives the one spelling of a location that the caller may use.
func (r *run) resolve(location string, otherwise login) (resolved string, err error) {
	if isRemote(location) {
		resolved, err = r.remotes.add(location, otherwise)
	} else {
		resolved, err = storage.Resolve(location, false, r.who.Name)
	}
	if err == nil && !storage.InDFS(resolved) {
		err = auth.Authorize(r.call.User, auth.UseServerDisk, auth.Object{Name: resolved})
	}
	return resolved, err
}

// lines reads a small file, less its empty lines.
func (r *run) lines(location string) ([]string, error) {
	const limit = 64 << 20
	if location == "" {
		return nil, nil
	}
	resolved, err := r.resolve(cmp.Or(r.call.Files[location], location), login{User: r.who.Name})
	if err != nil {
		return nil, err
	}
	file, err := r.stat(resolved)
	if err != nil || file.IsDir || file.Size > limit {
		return nil, cmp.Or(err, invalid("%s must be a file of at most %d MiB", resolved, limit>>20))
	}
	var text []byte
	err = (&copier{ctx: r.ctx, plan: plan{Remotes: r.remotes}, store: r.store}).read(file.Ref, func(content io.Reader) (err error) {
		text, err = io.ReadAll(content)
		return err
	})
	return strings.FieldsFunc(strings.TrimPrefix(string(text), "\ufeff"), func(c rune) bool { return c == '\n' || c == '\r' }), err
}

func (r *run) readFilters() (filters []*regexp.Regexp, _ error) {
	patterns, err := r.lines(r.filters)
	for i := 0; i < len(patterns) && err == nil; i++ {
		var filter *regexp.Regexp
		filter, err = regexp.Compile("^(?:" + patterns[i] + ")$")
		filters = append(filters, filter)
	}
	return filters, err
}

// prepare lists the sources and the target.
func (r *run) prepare() error {
	listed, err := r.lines(r.list)
	passwords, unread := r.lines(r.passwordFile)
	filters, malformed := r.readFilters()
	if err = cmp.Or(err, unread, malformed, refuseTwoClusters(slices.Concat(r.sources, listed, []string{r.target}))); err != nil {
		return err
	}
	otherwise := login{r.who.Name, cmp.Or(passwords...)}
	if r.target, err = r.resolve(r.target, otherwise); err != nil {
		return err
	}
	sources, err := r.findSources(append(r.sources, listed...), otherwise)
	if err = cmp.Or(err, storage.CheckOutside(r.DataFolder, r.target)); err != nil {
		return err
	}
	var target *entry
	if found, err := r.stat(r.target); err == nil {
		target = &found
	} else if !storage.IsMissing(err) {
		return err
	}
	if r.wanted, err = r.listSources(sources, target, r.update || r.overwrite, filters); err != nil {
		return err
	}
	return r.listTarget(target, filters)
}

// refuseTwoClusters keeps a copy that is meant for another cluster from landing in this one, which every hdfs:// names.
func refuseTwoClusters(locations []string) error {
	seen := ""
	for _, location := range locations {
		if rest, isHDFS := strings.CutPrefix(location, "hdfs://"); isHDFS {
			host, _, _ := strings.Cut(rest, "/")
			if seen = cmp.Or(seen, host); host != "" && host != seen {
				return invalid("hdfs:// is always this cluster, but both %s and %s are named: reach the other as webhdfs://host:port", seen, host)
			}
		}
	}
	return nil
}

func (r *run) findSources(patterns []string, otherwise login) (sources []entry, _ error) {
	for _, pattern := range patterns {
		location, err := r.resolve(pattern, otherwise)
		if err != nil {
			return nil, err
		}
		matches, err := r.match(location)
		if err != nil || len(matches) == 0 {
			return nil, cmp.Or(err, invalid("no files match %s", location))
		}
		sources = append(sources, matches...)
	}
	for _, source := range sources {
		if source.Path == r.target || r.delete && dfs.Within(source.Path, r.target) {
			return nil, invalid("the source %s is in the target", source.Path)
		}
	}
	if len(sources) == 0 {
		return nil, invalid("%s lists no sources", r.list)
	}
	return sources, nil
}

// listTarget lists as much of the target as the copy may change.
func (r *run) listTarget(target *entry, filters []*regexp.Regexp) error {
	r.present = tree{}
	if target == nil {
		return nil
	}
	if r.delete || !target.IsDir {
		// What a filter leaves out of the sources stays in the target.
		return r.walk(r.present, "", *target, filters)
	}
	children, err := r.children(target.Path)
	for i := 0; i < len(children) && err == nil; i++ {
		name := "/" + children[i].Name()
		if _, touched := r.wanted[name]; touched {
			err = r.walk(r.present, name, children[i], nil)
		}
	}
	return err
}

func (r *run) targetOf(name string) string {
	if name == "" {
		return r.target
	}
	return strings.TrimSuffix(r.target, "/") + name
}
