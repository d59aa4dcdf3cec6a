// Package webhdfs serves the DFS over Hadoop's REST protocol, and is a client of it.
package webhdfs

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"skep/dfs"
	"skep/internal/rpc"
	"skep/sql/sqlerr"
)

// Prefix is where the protocol's paths start.
const Prefix = "/webhdfs/v1"

// FileStatus describes a file or folder.
type FileStatus struct {
	AccessTime       int64  `json:"accessTime"`
	BlockSize        int64  `json:"blockSize"`
	ChildrenNum      int    `json:"childrenNum"`
	FileID           uint64 `json:"fileId"`
	Group            string `json:"group"`
	Length           int64  `json:"length"`
	ModificationTime int64  `json:"modificationTime"`
	Owner            string `json:"owner"`
	PathSuffix       string `json:"pathSuffix"`
	Permission       string `json:"permission"`
	Replication      int    `json:"replication"`
	StoragePolicy    int    `json:"storagePolicy"`
	Type             string `json:"type"`
}

// The values of FileStatus.Type.
const (
	TypeFile      = "FILE"
	TypeDirectory = "DIRECTORY"
)

// IsDir reports whether the status is a folder's.
func (s FileStatus) IsDir() bool { return s.Type == TypeDirectory }

// Mode is the permission as bits.
func (s FileStatus) Mode() dfs.Mode {
	mode, _ := strconv.ParseUint(s.Permission, 8, 16)
	return dfs.Mode(mode)
}

// Octal is a mode as the protocol writes it.
func Octal(mode dfs.Mode) string { return strconv.FormatUint(uint64(mode), 8) }

// ContentSummary adds up a path. A quota of -1 means none.
type ContentSummary struct {
	DirectoryCount int64 `json:"directoryCount"`
	FileCount      int64 `json:"fileCount"`
	Length         int64 `json:"length"`
	Quota          int64 `json:"quota"`
	SpaceConsumed  int64 `json:"spaceConsumed"`
	SpaceQuota     int64 `json:"spaceQuota"`
}

// FileChecksum is a checksum of a whole file.
type FileChecksum struct {
	Algorithm string `json:"algorithm"`
	Bytes     string `json:"bytes"`
	Length    int    `json:"length"`
}

// FsStatus is the size of the file system, in bytes.
type FsStatus struct {
	Capacity  int64 `json:"capacity"`
	Used      int64 `json:"used"`
	Remaining int64 `json:"remaining"`
}

type fileStatuses struct {
	FileStatus []FileStatus
}

type directoryListing struct {
	PartialListing   struct{ FileStatuses fileStatuses } `json:"partialListing"`
	RemainingEntries int                                 `json:"remainingEntries"`
}

type blockLocation struct {
	CachedHosts   []string `json:"cachedHosts"`
	Corrupt       bool     `json:"corrupt"`
	Hosts         []string `json:"hosts"`
	Length        int64    `json:"length"`
	Names         []string `json:"names"`
	Offset        int64    `json:"offset"`
	StorageTypes  []string `json:"storageTypes"`
	TopologyPaths []string `json:"topologyPaths"`
}

type blockLocations struct {
	BlockLocation []blockLocation
}

// Answer is the JSON of a response. Each operation sets one field.
type Answer struct {
	Boolean          *bool             `json:"boolean,omitempty"`
	FileStatus       *FileStatus       `json:",omitempty"`
	FileStatuses     *fileStatuses     `json:",omitempty"`
	DirectoryListing *directoryListing `json:",omitempty"`
	ContentSummary   *ContentSummary   `json:",omitempty"`
	FileChecksum     *FileChecksum     `json:",omitempty"`
	BlockLocations   *blockLocations   `json:",omitempty"`
	FsStatus         *FsStatus         `json:",omitempty"`
	Path             string            `json:",omitempty"`
	Location         string            `json:",omitempty"`
	RemoteException  *RemoteException  `json:",omitempty"`
}

// RemoteException is an error as the protocol carries it.
type RemoteException struct {
	Exception     string `json:"exception"`
	JavaClassName string `json:"javaClassName"`
	Message       string `json:"message"`
}

func (e *RemoteException) Error() string { return e.Message }

// Is matches the class of package dfs that the exception stands for.
func (e *RemoteException) Is(target error) bool {
	for _, known := range exceptions {
		if known.javaClass == e.JavaClassName && target == error(known.class) {
			return true
		}
	}
	return false
}

// ErrLogin means that a request had no valid login.
const ErrLogin rpc.Class = "a valid login is needed"

var exceptions = []struct {
	class     rpc.Class
	javaClass string
	status    int
}{
	{ErrLogin, "java.lang.SecurityException", http.StatusUnauthorized},
	{dfs.ErrNotFound, "java.io.FileNotFoundException", http.StatusNotFound},
	{dfs.ErrIsDirectory, "java.io.FileNotFoundException", http.StatusNotFound},
	{dfs.ErrInvalid, "java.lang.IllegalArgumentException", http.StatusBadRequest},
	{dfs.ErrExists, "org.apache.hadoop.fs.FileAlreadyExistsException", http.StatusForbidden},
	{dfs.ErrNotDirectory, "org.apache.hadoop.fs.ParentNotDirectoryException", http.StatusForbidden},
	{dfs.ErrNotEmpty, "org.apache.hadoop.fs.PathIsNotEmptyDirectoryException", http.StatusForbidden},
	{dfs.ErrPermission, "org.apache.hadoop.security.AccessControlException", http.StatusForbidden},
	{dfs.ErrNameQuota, "org.apache.hadoop.hdfs.protocol.NSQuotaExceededException", http.StatusForbidden},
	{dfs.ErrSpaceQuota, "org.apache.hadoop.hdfs.protocol.DSQuotaExceededException", http.StatusForbidden},
	{dfs.ErrSafeMode, "org.apache.hadoop.hdfs.server.namenode.SafeModeException", http.StatusForbidden},
	{dfs.ErrBusy, "org.apache.hadoop.hdfs.protocol.AlreadyBeingCreatedException", http.StatusForbidden},
	{dfs.ErrExpired, "org.apache.hadoop.hdfs.server.namenode.LeaseExpiredException", http.StatusForbidden},
}

func asException(err error) (*RemoteException, int) {
	javaClass, status, message := "java.io.IOException", http.StatusForbidden, err.Error()
	if cause := sqlerr.From(err); cause.Code == sqlerr.InternalError {
		javaClass, status = "java.lang.RuntimeException", http.StatusInternalServerError
	} else if message = cause.Message; cause.Hint != "" {
		message += ". " + cause.Hint
	}
	for _, known := range exceptions {
		if errors.Is(err, known.class) {
			javaClass, status = known.javaClass, known.status
			break
		}
	}
	return &RemoteException{javaClass[strings.LastIndexByte(javaClass, '.')+1:], javaClass, message}, status
}
