package shell

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/dfs"
	"skep/dfs/webhdfs"
	"skep/internal/rpc"
)

func requireParent(it item) error {
	parent, err := it.parent()
	if err == nil && !parent.exists {
		return parent.fail(noSuchFile)
	}
	return err
}

func mkdir(in *invocation) error {
	return in.eachPath(in.operands, func(it item) error {
		switch {
		case it.exists && !it.IsDir():
			return it.fail(notDirectory)
		case it.exists && !in.has("p"):
			return it.fail(fileExists)
		case !in.has("p"):
			if err := requireParent(it); err != nil {
				return err
			}
		}
		return it.disk.mkdirs(it.path)
	})
}

func createEmpty(it item) error {
	if parent, err := it.parent(); err != nil || !parent.exists {
		return cmp.Or(err, it.failMissingParent())
	}
	return it.disk.create(it.path, strings.NewReader(""), it.exists)
}

func touchz(in *invocation) error {
	return in.eachPath(in.operands, func(it item) error {
		if it.IsDir() {
			return it.fail(isDirectory)
		}
		if it.Length > 0 {
			return it.fail("Not a zero-length file")
		}
		return createEmpty(it)
	})
}

func touch(in *invocation) (err error) {
	when := time.Now()
	if in.has("t") {
		if when, err = time.ParseInLocation("20060102:150405", in.flags["t"], time.Local); err != nil {
			return usageError("Unable to parse the specified timestamp " + in.flags["t"] + ". The expected format is yyyyMMdd:HHmmss")
		}
	}
	modified, accessed := when.UnixMilli(), when.UnixMilli()
	if in.has("a") && !in.has("m") {
		modified = -1
	} else if in.has("m") && !in.has("a") {
		accessed = -1
	}
	return in.eachPath(in.operands, func(it item) error {
		if !it.exists && in.has("c") {
			return nil
		}
		if !it.exists {
			if err := createEmpty(it); err != nil {
				return err
			}
		}
		return in.change("SETTIMES", it, timeParameters(modified, accessed))
	})
}

func rm(in *invocation) error {
	recursive := in.has("r") || in.has("R")
	return in.eachPath(in.operands, func(it item) error {
		switch {
		case !it.exists && in.has("f"):
			return nil
		case !it.exists:
			return it.fail(noSuchFile)
		case it.IsDir() && !recursive:
			return it.fail(isDirectory)
		}
		err := in.change("DELETE", it, webhdfs.Parameters{"recursive": strconv.FormatBool(recursive), "skiptrash": strconv.FormatBool(in.has("skipTrash"))})
		if err == nil {
			in.printf("Deleted %s\n", it.name)
		}
		return err
	})
}

func rmdir(in *invocation) error {
	return in.each(in.operands, func(it item) error {
		if !it.IsDir() {
			return it.fail(notDirectory)
		}
		err := in.change("DELETE", it, nil)
		if !errors.Is(err, dfs.ErrNotEmpty) {
			return err
		}
		if in.has("-ignore-fail-on-non-empty") {
			return nil
		}
		return it.fail("Directory is not empty")
	})
}

func expunge(in *invocation) error {
	return in.remote.do("EXPUNGE", "/", webhdfs.Parameters{"immediate": strconv.FormatBool(in.has("immediate"))}, nil)
}

func truncate(in *invocation) error {
	length, err := strconv.ParseUint(in.operands[0], 10, 63)
	if err != nil {
		return usageError("Illegal length, a non-negative integer expected")
	}
	return in.eachFile(in.operands[1:], func(file item) error {
		err := in.change("TRUNCATE", file, webhdfs.Parameters{"newlength": in.operands[0]})
		if err == nil {
			in.printf("Truncated %s to length: %d\n", file.name, length)
		}
		return err
	})
}

func setrep(in *invocation) error {
	replication, err := strconv.Atoi(in.operands[0])
	if err != nil || replication < 1 {
		return usageError("Illegal replication, a positive integer expected")
	}
	var changed []item
	err = in.each(in.operands[1:], func(top item) error {
		return in.walk(top, true, func(file item) error {
			if file.IsDir() {
				return nil
			}
			err := in.change("SETREPLICATION", file, webhdfs.Parameters{"replication": in.operands[0]})
			if err == nil {
				in.printf("Replication %d set: %s\n", replication, file.name)
				changed = append(changed, file)
			}
			return err
		})
	})
	for i := 0; i < len(changed) && in.has("w") && err == nil; i++ {
		err = in.awaitReplication(changed[i], replication)
	}
	return err
}

func (in *invocation) awaitReplication(file item, replication int) error {
	in.printf("Waiting for %s ...", file.name)
	for {
		answer, err := in.do("GETFILEBLOCKLOCATIONS", file, nil)
		if err != nil {
			return err
		}
		done := true
		for _, location := range orZero(answer.BlockLocations).BlockLocation {
			done = done && len(location.Names) == replication
		}
		if done {
			in.printf(" done\n")
			return nil
		}
		in.printf(".")
		if err := rpc.Pause(in.ctx, time.Second); err != nil {
			return err
		}
	}
}

func (in *invocation) changeEach(op string, parameters func(item) webhdfs.Parameters) error {
	return in.each(in.operands[1:], func(top item) error {
		return in.walk(top, in.has("R"), func(it item) error { return in.change(op, it, parameters(it)) })
	})
}

func chgrp(in *invocation) error {
	return in.changeEach("SETOWNER", func(item) webhdfs.Parameters { return webhdfs.Parameters{"group": in.operands[0]} })
}

func chown(in *invocation) error {
	owner, group, _ := strings.Cut(in.operands[0], ":")
	if owner == "" && group == "" {
		return usageError(fmt.Sprintf("'%s' does not specify owner or group.", in.operands[0]))
	}
	return in.changeEach("SETOWNER", func(item) webhdfs.Parameters { return webhdfs.Parameters{"owner": owner, "group": group} })
}

var symbolicMode = regexp.MustCompile(`^([ugoa]*)([-+=])([rwxXt]*)$`)

func chmod(in *invocation) error {
	clauses := strings.Split(in.operands[0], ",")
	octal, notOctal := strconv.ParseUint(in.operands[0], 8, 10)
	if notOctal != nil && slices.ContainsFunc(clauses, func(clause string) bool { return !symbolicMode.MatchString(clause) }) {
		return usageError(fmt.Sprintf("chmod : mode '%s' does not match the expected pattern.", in.operands[0]))
	}
	return in.changeEach("SETPERMISSION", func(it item) webhdfs.Parameters {
		mode := dfs.Mode(octal)
		if notOctal != nil {
			mode = it.Mode()
			for _, clause := range clauses {
				mode = applyClause(mode, it.IsDir(), clause)
			}
		}
		return webhdfs.Parameters{"permission": webhdfs.Octal(mode)}
	})
}

var (
	classBits      = map[rune]dfs.Mode{'u': 0o700, 'g': 0o070, 'o': 0o1007, 'a': 0o1777}
	permissionBits = map[rune]dfs.Mode{'r': 0o444, 'w': 0o222, 'x': 0o111, 't': dfs.Sticky}
)

func applyClause(mode dfs.Mode, isFolder bool, clause string) dfs.Mode {
	parts := symbolicMode.FindStringSubmatch(clause)
	var classes, bits dfs.Mode
	for _, class := range cmp.Or(parts[1], "a") {
		classes |= classBits[class]
	}
	for _, permission := range parts[3] {
		if permission == 'X' && (isFolder || mode&0o111 != 0) {
			permission = 'x'
		}
		bits |= permissionBits[permission] & classes
	}
	switch parts[2] {
	case "+":
		return mode | bits
	case "-":
		return mode &^ bits
	}
	return mode&^classes | bits
}
