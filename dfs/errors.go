package dfs

import (
	"skep/internal/rpc"
	"skep/sql/sqlerr"
)

// The classes of Error, for errors.Is.
const (
	ErrNotFound     rpc.Class = "no such file or directory"
	ErrExists       rpc.Class = "file exists"
	ErrNotDirectory rpc.Class = "not a directory"
	ErrIsDirectory  rpc.Class = "is a directory"
	ErrNotEmpty     rpc.Class = "directory is not empty"
	ErrPermission   rpc.Class = "permission denied"
	ErrInvalid      rpc.Class = "invalid argument"
	ErrNameQuota    rpc.Class = "name quota exceeded"
	ErrSpaceQuota   rpc.Class = "space quota exceeded"
	ErrSafeMode     rpc.Class = "safe mode"
	ErrBusy         rpc.Class = "another writer has the file"
	ErrExpired      rpc.Class = "the writer's lease has expired"
)

var sqlCodes = map[rpc.Class]sqlerr.Code{
	ErrNotFound:     sqlerr.UndefinedFile,
	ErrExists:       sqlerr.DuplicateFile,
	ErrNotDirectory: sqlerr.WrongObjectType,
	ErrIsDirectory:  sqlerr.WrongObjectType,
	ErrNotEmpty:     sqlerr.DependentObjectsExist,
	ErrPermission:   sqlerr.InsufficientPrivilege,
	ErrInvalid:      sqlerr.InvalidParameterValue,
	ErrNameQuota:    sqlerr.ProgramLimitExceeded,
	ErrSpaceQuota:   sqlerr.DiskFull,
	ErrSafeMode:     sqlerr.ReadOnlyTransaction,
	ErrBusy:         sqlerr.ObjectNotInPrerequisiteState,
	ErrExpired:      sqlerr.ObjectNotInPrerequisiteState,
}

// Error is a refusal by the namespace. It wraps its class and an *sqlerr.Error.
type Error struct {
	Class rpc.Class
	// Path is the path at fault, which may be a parent of the one asked for.
	Path string
	sql  *sqlerr.Error
}

func (e *Error) Error() string   { return e.sql.Message }
func (e *Error) Unwrap() []error { return []error{e.Class, e.sql} }

func fail(class rpc.Class, path, format string, args ...any) error {
	return &Error{class, path, sqlerr.New(sqlCodes[class], format, args...)}
}

func failAt(class rpc.Class, path string) error { return fail(class, path, "%s: %s", path, class) }
