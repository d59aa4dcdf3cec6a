package dfs

import (
	"path"
	"strings"
	"unicode/utf8"
)

// Limits on paths, which are Hadoop's.
const (
	MaxNameBytes = 255
	MaxPathBytes = 8000
	MaxDepth     = 1000
)

// Home is a user's folder.
func Home(user string) string { return "/user/" + user }

// Resolve returns the absolute, clean form of a path. It drops "hdfs://host", and starts a relative path at the user's
// home folder.
func Resolve(name, user string) (string, error) {
	if rest, ok := strings.CutPrefix(name, "hdfs://"); ok {
		_, rest, _ = strings.Cut(rest, "/")
		name = "/" + rest
	}
	if name == "" {
		return "", fail(ErrInvalid, name, "a path cannot be empty")
	}
	if name[0] != '/' {
		name = Home(user) + "/" + name
	}
	name = path.Clean(name)
	if len(name) > MaxPathBytes || strings.Count(name, "/") > MaxDepth {
		return "", fail(ErrInvalid, name, "a path can have at most %d bytes and %d levels", MaxPathBytes, MaxDepth)
	}
	return name, nil
}

func checkName(full string) error {
	name := path.Base(full)
	if len(name) > MaxNameBytes {
		return fail(ErrInvalid, full, "%s: a name can have at most %d bytes", full, MaxNameBytes)
	}
	if strings.ContainsAny(name, ":\x00") || !utf8.ValidString(name) {
		return fail(ErrInvalid, full, "%q is not a valid DFS path: a name must be UTF-8, and cannot hold a colon", full)
	}
	return nil
}

// Within reports whether a clean path is folder, or is below it.
func Within(name, folder string) bool {
	rest, ok := strings.CutPrefix(name, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}

func join(folder, name string) string {
	if folder == "/" {
		return folder + name
	}
	return folder + "/" + name
}

// Name is the last part of the path.
func (s Status) Name() string { return path.Base(s.Path) }
