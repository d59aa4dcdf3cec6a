package streaming

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"skep/dfs"
	"skep/exec/files"
	"skep/exec/format/text"
	"skep/exec/program"
)

// minSortedSplit is the least that a split is cut down to for the sake of memory or of idle cores.
const minSortedSplit = 16 << 20

var (
	errTooManyMaps = fmt.Errorf("a job can have at most %d map tasks", maxMaps)
	otherScheme    = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:/`)
)

func (d *driver) resolve(location string) (string, error) {
	if rest, found := strings.CutPrefix(location, "hdfs:"); found && !strings.HasPrefix(rest, "//") {
		location = rest
	} else if !found && otherScheme.MatchString(location) {
		return "", fmt.Errorf("%s is not in the DFS: copy it there with skep dfs -put or skep distcp", location)
	}
	return dfs.Resolve(location, d.who.Name)
}

func isHidden(status dfs.Status) bool {
	name := status.Name()
	return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") || strings.HasSuffix(name, "._COPYING_")
}

func (d *driver) listInputs() (found []dfs.Status, _ error) {
	for _, input := range d.inputs {
		pattern, err := d.resolve(input)
		if err != nil {
			return nil, err
		}
		matches, err := d.tree.Glob(pattern)
		if err != nil {
			return nil, err
		}
		if matches = slices.DeleteFunc(matches, isHidden); len(matches) == 0 {
			return nil, fmt.Errorf("the input path does not exist: %s", pattern)
		}
		if found, err = d.addFiles(found, matches, true); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (d *driver) addFiles(found, entries []dfs.Status, opensFolders bool) ([]dfs.Status, error) {
	for _, entry := range entries {
		switch {
		case len(found) == maxMaps:
			return nil, errTooManyMaps
		case !entry.IsDir:
			found = append(found, entry)
		case !opensFolders:
			return nil, fmt.Errorf("the input %s is a folder, not a file: use a pattern, or -D mapreduce.input.fileinputformat.input.dir.recursive=true", entry.Path)
		default:
			children, err := d.tree.Children(entry)
			if err == nil {
				found, err = d.addFiles(found, slices.DeleteFunc(children, isHidden), d.recursive)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// splitSize follows Hadoop, but for a job with reducers it also lets a map task sort in memory, and every slot have one.
func (d *driver) splitSize(file dfs.Status, total int64) int64 {
	size := min(file.Layout.BlockSize, total/int64(max(d.maps, 1)))
	if d.Reducers > 0 {
		_, slots := d.tool.Cluster.Capacity()
		size = min(size, max(minSortedSplit, min(total/int64(max(slots, 1))+1, d.tool.WorkerMemory()/16)))
	}
	if d.maxSplit > 0 {
		size = min(size, d.maxSplit)
	}
	return max(size, d.minSplit, 1)
}

// unreadCodecs are Hadoop's codecs that Skep lacks. Their files must not be taken for text.
var unreadCodecs = []string{".snappy", ".lz4", ".lzo", ".lzo_deflate"}

func (d *driver) makeSplits(ctx context.Context) (splits []split, _ error) {
	found, err := d.listInputs()
	if err != nil {
		return nil, err
	}
	var total int64
	for _, file := range found {
		total += file.Size()
	}
	for _, file := range found {
		ref, err := program.Locate(d.tool.FS, d.tree, file.Path)
		switch {
		case err != nil:
		case d.InputFormat == sequenceInput || d.InputFormat == sequenceAsText:
			splits = append(splits, split{ref, 0, ref.Size, true})
		case slices.Contains(unreadCodecs, strings.ToLower(path.Ext(ref.Path))):
			err = fmt.Errorf("the compression of %s is not supported: use .gz, .bz2, .zst or .deflate", ref.Path)
		case !text.Splittable(ref, files.TextFormat{}) && d.InputFormat == nLineInput:
			err = fmt.Errorf("%s cannot cut the compressed file %s", nLineInput, ref.Path)
		case !text.Splittable(ref, files.TextFormat{}):
			splits = append(splits, split{ref, 0, ref.Size, true})
		case d.InputFormat == nLineInput:
			splits, err = d.addLineSplits(ctx, splits, ref)
		default:
			splits = addSplits(splits, ref, d.splitSize(file, total))
		}
		if err != nil {
			return nil, err
		}
		if len(splits) > maxMaps {
			return nil, errTooManyMaps
		}
	}
	return splits, nil
}

// addSplits lets the last one be a tenth larger than the others.
func addSplits(splits []split, file files.Ref, size int64) []split {
	start := int64(0)
	for ; float64(file.Size-start) > 1.1*float64(size) && len(splits) <= maxMaps; start += size {
		splits = append(splits, split{File: file, Start: start, End: start + size})
	}
	return append(splits, split{File: file, Start: start, End: file.Size})
}

func (d *driver) addLineSplits(ctx context.Context, splits []split, ref files.Ref) ([]split, error) {
	file, err := d.tool.Store.Open(ctx, ref)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := 0
	err = split{File: ref, Whole: true}.readLines(file, func(offset int64, _ []byte) error {
		if lines%d.linesPerMap == 0 {
			if lines > 0 {
				splits[len(splits)-1].End = offset
			}
			splits = append(splits, split{File: ref, Start: offset, End: ref.Size})
		}
		if lines++; len(splits) > maxMaps {
			return errTooManyMaps
		}
		return nil
	})
	return splits, err
}

// readBounds reads a partition file: the keys of a SequenceFile, or lines.
func (d *driver) readBounds(ctx context.Context) error {
	name, err := d.resolve(d.boundsFile)
	if err != nil {
		return err
	}
	ref, err := program.Locate(d.tool.FS, d.tree, name)
	if err != nil {
		return err
	}
	file, err := d.tool.Store.Open(ctx, ref)
	if err != nil {
		return err
	}
	defer file.Close()
	var keys [][]byte
	add := func(key []byte) error {
		if keys = append(keys, bytes.Clone(key)); len(keys) > maxReducers {
			return fmt.Errorf("%s holds more than %d keys", name, maxReducers)
		}
		return nil
	}
	if isSequenceFile(file) {
		err = readPairs(file, ref, func(key, _ []byte) error { return add(key) })
	} else {
		err = split{File: ref, Whole: true}.readLines(file, func(_ int64, line []byte) error { return add(line) })
	}
	if err != nil {
		return err
	}
	return d.setBounds(keys)
}
