package webhdfs

import (
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"slices"
	"strconv"

	"skep/dfs"
	"skep/dfs/block"
)

const listingBatch = 1000

func (r *request) stat() (dfs.Tree, dfs.Status, error) {
	tree, err := r.fs.Look(r.ctx, r.who)
	if err != nil {
		return tree, dfs.Status{}, err
	}
	status, err := tree.Stat(r.path)
	return tree, status, err
}

func describe(tree dfs.Tree, status dfs.Status, suffix string) FileStatus {
	described := FileStatus{
		AccessTime: status.Accessed, BlockSize: status.Layout.BlockSize, FileID: uint64(status.ID), Group: status.Group,
		Length: status.Size(), ModificationTime: status.Modified, Owner: status.Owner, PathSuffix: suffix,
		Permission: Octal(status.Mode), Replication: status.Layout.Replication, Type: TypeFile,
	}
	if status.IsDir {
		described.Type, described.ChildrenNum = TypeDirectory, tree.CountChildren(status)
	}
	return described
}

func getFileStatus(r *request) (*Answer, error) {
	tree, status, err := r.stat()
	if err != nil {
		return nil, err
	}
	return &Answer{FileStatus: new(describe(tree, status, ""))}, nil
}

func listStatus(r *request) (*Answer, error) {
	tree, status, err := r.stat()
	if err != nil {
		return nil, err
	}
	if !status.IsDir {
		return &Answer{FileStatuses: &fileStatuses{[]FileStatus{describe(tree, status, "")}}}, nil
	}
	children, err := tree.Children(status)
	return &Answer{FileStatuses: describeAll(tree, children, dfs.Status.Name)}, err
}

func describeAll(tree dfs.Tree, statuses []dfs.Status, suffix func(dfs.Status) string) *fileStatuses {
	described := make([]FileStatus, len(statuses))
	for i, status := range statuses {
		described[i] = describe(tree, status, suffix(status))
	}
	return &fileStatuses{described}
}

func listStatusBatch(r *request) (*Answer, error) {
	answer, err := listStatus(r)
	if err != nil {
		return nil, err
	}
	rest := answer.FileStatuses.FileStatus
	if after := r.parameters["startafter"]; after != "" {
		rest = slices.DeleteFunc(rest, func(status FileStatus) bool { return status.PathSuffix <= after })
	}
	listing := &directoryListing{RemainingEntries: max(0, len(rest)-listingBatch)}
	listing.PartialListing.FileStatuses.FileStatus = rest[:min(len(rest), listingBatch)]
	return &Answer{DirectoryListing: listing}, nil
}

// globStatus is Skep's own operation. Each match has its whole path as its suffix.
func globStatus(r *request) (*Answer, error) {
	tree, err := r.fs.Look(r.ctx, r.who)
	if err != nil {
		return nil, err
	}
	matches, err := tree.Glob(r.path)
	return &Answer{FileStatuses: describeAll(tree, matches, func(match dfs.Status) string { return match.Path })}, err
}

func getContentSummary(r *request) (*Answer, error) {
	tree, status, err := r.stat()
	if err != nil {
		return nil, err
	}
	sum, err := tree.Summarize(status)
	orNone := func(quota int64) int64 {
		if quota == 0 {
			return -1
		}
		return quota
	}
	return &Answer{ContentSummary: &ContentSummary{
		DirectoryCount: sum.Folders, FileCount: sum.Files, Length: sum.Bytes, SpaceConsumed: sum.Space,
		Quota: orNone(status.Quota.Names), SpaceQuota: orNone(status.Quota.Space),
	}}, err
}

func getHomeDirectory(r *request) (*Answer, error) { return &Answer{Path: dfs.Home(r.who.Name)}, nil }

func getStatus(r *request) (*Answer, error) {
	stored, space := r.fs.Space()
	return &Answer{FsStatus: &FsStatus{Capacity: space.Total, Used: stored, Remaining: space.Free}}, nil
}

func getFileBlockLocations(r *request) (*Answer, error) {
	offset, length := r.number("offset", 0, 0), r.number("length", math.MaxInt64, 0)
	file, err := r.openFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	blocks, err := r.fs.Health(r.fs.Journal().View(), file.Status.Content)
	locations, start := []blockLocation{}, int64(0)
	for _, health := range blocks {
		location := blockLocation{CachedHosts: []string{}, Corrupt: health.Lost(), Length: health.Block.Size, Offset: start}
		for _, worker := range health.Good {
			host, _, _ := net.SplitHostPort(string(worker.Address))
			location.Hosts, location.Names = append(location.Hosts, cmp.Or(host, "localhost")), append(location.Names, string(worker.Address))
			location.StorageTypes = append(location.StorageTypes, "DISK")
			location.TopologyPaths = append(location.TopologyPaths, worker.Rack+"/"+string(worker.Address))
		}
		if start += location.Length; start > offset && location.Offset-offset < length {
			locations = append(locations, location)
		}
	}
	return &Answer{BlockLocations: &blockLocations{locations}}, err
}

func (r *request) openFile() (*dfs.File, error) {
	if r.invalid != nil {
		return nil, r.invalid
	}
	return r.fs.Open(r.ctx, r.who, r.path)
}

func open(r *request) (*Answer, error) {
	offset, length := r.number("offset", 0, 0), r.number("length", math.MaxInt64, 0)
	file, err := r.openFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if offset > file.Size() {
		return nil, fmt.Errorf("%w: offset %d is past the end of %s, at %d", dfs.ErrInvalid, offset, r.path, file.Size())
	}
	length = min(length, file.Size()-offset)
	header := r.response.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", strconv.FormatInt(length, 10))
	sent, err := file.CopyRange(r.transfer(), offset, length)
	if err != nil && sent > 0 {
		// The status has gone out, so all that can tell the client is a body cut short.
		slog.Debug("a download broke off", "path", r.path, "error", err)
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		header.Del("Content-Length")
	}
	return nil, err
}

func getFileChecksum(r *request) (*Answer, error) {
	file, err := r.openFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	checksum, err := hadoopChecksum(file, file.Size(), file.Status.Layout.BlockSize)
	return &Answer{FileChecksum: &checksum}, err
}

// hadoopChecksum is the MD5 of the blocks' MD5s of their CRCs, so that a copy can be compared with its original in HDFS.
func hadoopChecksum(file io.ReaderAt, size, blockSize int64) (FileChecksum, error) {
	var digests, sums []byte
	buffer := make([]byte, min(size, 1<<20))
	for start := int64(0); start < size; start += blockSize {
		digest := md5.New()
		for offset, end := start, min(size, start+blockSize); offset < end; offset += int64(len(buffer)) {
			piece := buffer[:min(int64(len(buffer)), end-offset)]
			if _, err := file.ReadAt(piece, offset); err != nil {
				return FileChecksum{}, err
			}
			sums = block.AppendSums(sums[:0], piece)
			digest.Write(sums)
		}
		digests = digest.Sum(digests)
	}
	// Hadoop hashes the whole of a buffer that starts at 32 bytes and doubles, unused part and all.
	padded := 32
	for padded < len(digests) {
		padded *= 2
	}
	digest := md5.Sum(append(digests, make([]byte, padded-len(digests))...))
	chunk, chunksPerBlock, kind := int64(block.ChunkBytes), int64(0), "CRC32C"
	if size == 0 {
		chunk, kind = 0, "CRC32"
	} else if size > blockSize {
		chunksPerBlock = blockSize / chunk
	}
	encoded := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, uint32(chunk)), uint64(chunksPerBlock))
	encoded = append(encoded, digest[:]...)
	return FileChecksum{fmt.Sprintf("MD5-of-%dMD5-of-%d%s", chunksPerBlock, chunk, kind), hex.EncodeToString(encoded), len(encoded)}, nil
}
