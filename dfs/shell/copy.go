package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"skep/dfs"
	"skep/dfs/webhdfs"
)

// splitOperands parts the sources from the destination, which may be left out if there is one source.
func (in *invocation) splitOperands() (sources []string, destination string) {
	if last := len(in.operands) - 1; last > 0 {
		return in.operands[:last], in.operands[last]
	}
	return in.operands, "."
}

func (in *invocation) destination(operand string, home disk) (item, error) {
	matches, err := in.expand(operand, home)
	if err != nil {
		return item{}, err
	}
	if len(matches) > 1 {
		return item{}, fmt.Errorf("`%s': Too many matches", operand)
	}
	return matches[0], nil
}

// eachPair runs an action on every source and its target: the destination, or a path inside it if that is a folder.
func (in *invocation) eachPair(from, to disk, action func(source, target item) error) error {
	if err := in.readAtOnce(); err != nil {
		return err
	}
	operands, last := in.splitOperands()
	destination, err := in.destination(last, to)
	if err != nil {
		return err
	}
	sources, err := in.expandAll(operands, from)
	switch {
	case err != nil:
		return err
	case !destination.exists && (len(sources) > 1 || last == "." || strings.HasSuffix(last, "/")):
		return destination.fail(noSuchFile)
	case len(sources) > 1 && !destination.IsDir():
		return destination.fail(notDirectory)
	case !destination.exists:
		if parent, err := destination.parent(); err != nil || !parent.exists {
			return cmp.Or(err, destination.failMissingParent())
		}
	}
	names := map[string]bool{}
	for _, source := range sources {
		// A folder may hold another source or its target.
		if in.awaitNamesake(names, source); source.IsDir() {
			in.awaitAll()
		}
		if in.report(pair(source, destination, action)); source.IsDir() {
			in.awaitAll()
		}
		if err := in.ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func pair(source, target item, action func(source, target item) error) (err error) {
	if !source.exists {
		return source.fail(noSuchFile)
	}
	if target.IsDir() {
		if target, err = target.child(path.Base(source.path)).look(); err != nil {
			return err
		}
	}
	if source.disk == target.disk && dfs.Within(target.path, source.path) {
		reason := "is a subdirectory of itself"
		if source.path == target.path {
			reason = "are identical"
		}
		return fmt.Errorf("`%s' to `%s': %s", source.name, target.name, reason)
	}
	return action(source, target)
}

// copy leaves files to be copied in the background.
func (in *invocation) copy(source, target item) error {
	preserve := func(err error) error {
		if err != nil || !in.has("p") {
			return err
		}
		return target.disk.preserve(target.path, source.FileStatus)
	}
	if source.IsDir() {
		err := in.copyFolder(source, target)
		if in.has("p") {
			in.awaitAll()
		}
		return preserve(err)
	}
	if err := in.checkOverwrite(target); err != nil {
		return err
	}
	in.start(func() func() error {
		err := preserve(source.read(0, func(data io.Reader) error { return target.disk.create(target.path, data, in.has("f")) }))
		return func() error { return err }
	})
	return nil
}

func (in *invocation) checkOverwrite(target item) error {
	if target.IsDir() {
		return target.fail(isDirectory)
	}
	if target.exists && !in.has("f") {
		return target.fail(fileExists)
	}
	return nil
}

func (in *invocation) copyFolder(source, target item) error {
	if target.exists && !target.IsDir() {
		return target.fail(notDirectory)
	}
	children, err := source.children()
	if err == nil {
		err = target.disk.mkdirs(target.path)
	}
	names := map[string]bool{}
	for i := 0; i < len(children) && err == nil; i++ {
		below := target.child(children[i].PathSuffix)
		in.awaitNamesake(names, below)
		// A new folder of the DFS is empty, and the server refuses a name that is taken meanwhile.
		if err = in.ctx.Err(); err == nil && (target.exists || target.isLocal()) {
			below, err = below.look()
		}
		if err == nil {
			in.report(in.copy(children[i], below))
		}
	}
	return err
}

// awaitNamesake waits for earlier copies if one had the same name. Some disks ignore the case of letters.
func (in *invocation) awaitNamesake(names map[string]bool, it item) {
	name := strings.ToLower(path.Base(it.path))
	if names[name] {
		in.awaitAll()
	}
	names[name] = true
}

func (it item) read(offset int64, use func(io.Reader) error) error {
	data, err := it.disk.open(it.path, offset)
	if err != nil {
		return err
	}
	return errors.Join(use(data), data.Close())
}

func cp(in *invocation) error  { return in.eachPair(in.remote, in.remote, in.copy) }
func get(in *invocation) error { return in.eachPair(in.remote, localDisk{}, in.copy) }

func put(in *invocation) error {
	sources, last := in.splitOperands()
	if !slices.Equal(sources, []string{"-"}) {
		return in.eachPair(localDisk{}, in.remote, in.copy)
	}
	target, err := in.destination(last, in.remote)
	if err == nil {
		err = in.checkOverwrite(target)
	}
	if err != nil {
		return err
	}
	return target.disk.create(target.path, in.Stdin, in.has("f"))
}

func moveFromLocal(in *invocation) error {
	return in.eachPair(localDisk{}, in.remote, func(source, target item) error {
		if !source.isLocal() {
			return source.fail("Is not a local file")
		}
		// Nothing more is deleted once anything has failed, since a folder may be only partly copied.
		err := in.copy(source, target)
		if in.awaitAll(); err != nil || in.exit != 0 {
			return err
		}
		return os.RemoveAll(source.path)
	})
}

func mv(in *invocation) error {
	return in.eachPair(in.remote, in.remote, func(source, target item) error {
		if source.disk != target.disk {
			return source.fail("Does not match target filesystem")
		}
		if target.exists {
			return target.fail(fileExists)
		}
		return in.change("RENAME", source, webhdfs.Parameters{"destination": target.path})
	})
}

// concatenate has use read the files one after another, each followed by separator.
func concatenate(files []item, separator string, use func(io.Reader) error) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		var err error
		for i := 0; i < len(files) && err == nil; i++ {
			err = files[i].read(0, func(data io.Reader) error {
				_, err := io.Copy(writer, io.MultiReader(data, strings.NewReader(separator)))
				return err
			})
		}
		writer.CloseWithError(err)
	}()
	return use(reader)
}

func getmerge(in *invocation) error {
	sources, last := in.splitOperands()
	target, err := in.destination(last, localDisk{})
	if err != nil {
		return err
	}
	if target.IsDir() {
		return target.fail(isDirectory)
	}
	var files []item
	err = in.each(sources, func(source item) (err error) {
		found := []item{source}
		if source.IsDir() {
			found, err = source.children()
		}
		files = append(files, slices.DeleteFunc(found, func(it item) bool { return it.IsDir() || it.Length == 0 && in.has("skip-empty-file") })...)
		return err
	})
	if err != nil || in.exit != 0 {
		return err
	}
	separator := ""
	if in.has("nl") {
		separator = "\n"
	}
	if err := target.disk.mkdirs(path.Dir(target.path)); err != nil {
		return err
	}
	return concatenate(files, separator, func(data io.Reader) error { return target.disk.create(target.path, data, true) })
}

func appendToFile(in *invocation) error {
	sources, last := in.splitOperands()
	target, err := in.destination(last, in.remote)
	switch {
	case err != nil:
		return err
	case target.isLocal():
		return target.fail("-appendToFile works only on the DFS")
	case target.IsDir():
		return target.fail(isDirectory)
	}
	send := func(data io.Reader) error {
		if !target.exists {
			return in.remote.create(target.path, data, false)
		}
		return in.remote.do("APPEND", target.path, nil, data)
	}
	if slices.Equal(sources, []string{"-"}) {
		return send(in.Stdin)
	}
	files, err := in.expandAll(sources, localDisk{})
	for _, file := range files {
		if !file.exists {
			in.report(file.fail(noSuchFile))
		}
	}
	if err != nil || in.exit != 0 {
		return err
	}
	return concatenate(files, "", send)
}
