package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"skep/dfs"
	"skep/exec/files"
	"skep/internal/bucket"
	"skep/sql/sqlerr"
)

// concurrentRequests hides the latency of S3.
const concurrentRequests = 8

// The locator of an object is its tag.
func inBucket(object bucket.Object) Entry {
	identity := fmt.Sprintf("%s %s %d %d", object.Location, object.Tag, object.Size, object.Modified.Unix())
	ref := files.Ref{Path: object.Location, Identity: identity, Size: object.Size, Locator: []byte(object.Tag)}
	return Entry{Ref: ref, IsDir: object.IsDir, Modified: object.Modified}
}

func objectOf(file files.Ref) bucket.Object {
	return bucket.Object{Location: file.Path, Size: file.Size, Tag: string(file.Locator)}
}

// objects lists a folder's children or, if deep, all the files below it.
func (l Lister) objects(folder string, deep bool) (found []Entry, err error) {
	var moment Moment
	if l.Moment != nil {
		if moment, err = l.Moment(l.Context); err != nil {
			return nil, err
		}
	}
	err = bucket.List(l.Context, folder, deep, func(object bucket.Object) error {
		if len(found) == MaxFiles {
			return tooManyFiles(object.Location)
		}
		if !slices.ContainsFunc(strings.Split(object.Location[len(folder)+1:], "/"), l.hides) {
			found = append(found, inBucket(object))
		}
		return nil
	})
	if err != nil || l.Moment == nil {
		return found, err
	}
	return moment.Shown(l.Context, folder, found)
}

// globObjects lists one folder for each part of a pattern that has wildcards.
func (l Lister) globObjects(pattern string) (matches []Entry, err error) {
	alternatives, err := dfs.ExpandBraces(strings.TrimPrefix(pattern, bucket.Scheme))
	for _, alternative := range alternatives {
		parts := strings.Split(alternative, "/")
		level := []Entry{inBucket(bucket.Object{Location: bucket.Scheme + parts[0], IsDir: true})}
		for i := 1; i < len(parts) && err == nil; i++ {
			level, err = l.matchChildren(level, parts[i], i == len(parts)-1)
		}
		matches = append(matches, level...)
	}
	slices.SortFunc(matches, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(matches, func(a, b Entry) bool { return a.Path == b.Path }), err
}

func (l Lister) matchChildren(folders []Entry, pattern string, isLast bool) (matches []Entry, _ error) {
	for _, folder := range folders {
		if !folder.IsDir {
			continue
		}
		if !isLast && !dfs.IsGlob(pattern) {
			matches = append(matches, inBucket(bucket.Object{Location: folder.Path + "/" + pattern, IsDir: true}))
			continue
		}
		children, err := l.objects(folder.Path, false)
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			if matched, err := path.Match(pattern, child.Name()); err != nil {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s is not a valid pattern", pattern)
			} else if matched {
				matches = append(matches, child)
			}
		}
	}
	return matches, nil
}

// objectReader asks for just the range that is read, until reads follow one another, as those of text do. It then keeps one
// request going, since each costs tens of milliseconds.
type objectReader struct {
	ctx    context.Context
	object bucket.Object

	mu sync.Mutex
	// rest, if it is set, is the object from next on. streak counts the reads that began where the one before ended.
	rest   io.ReadCloser
	next   int64
	streak int
}

func (r *objectReader) ReadAt(buffer []byte, offset int64) (n int, err error) {
	const attempts, longStreak = 3, 3
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streak++; offset != r.next {
		r.streak = 0
		r.drop()
	}
	wanted := int(max(min(int64(len(buffer)), r.object.Size-offset), 0))
	// The library tries a request again, but not a body that breaks off.
	for attempt := 0; n < wanted && attempt < attempts; attempt++ {
		if r.rest == nil {
			length := int64(wanted - n)
			if r.streak >= longStreak {
				length = -1
			}
			if r.rest, err = bucket.Read(r.ctx, r.object, offset+int64(n), length); err != nil {
				return n, err
			}
		}
		var got int
		got, err = io.ReadFull(r.rest, buffer[n:wanted])
		if n += got; err != nil || r.streak < longStreak {
			r.drop()
		}
	}
	if r.next = offset + int64(n); n == wanted && n < len(buffer) {
		err = io.EOF
	} else if errors.Is(err, io.EOF) {
		// It must not pass for the end of the file.
		err = sqlerr.New(sqlerr.IOError, "%s ends before its size", r.object.Location)
	}
	return n, err
}

func (r *objectReader) drop() {
	if r.rest != nil {
		r.rest.Close()
		r.rest = nil
	}
}

func (r *objectReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop()
	return nil
}

// ObjectNames gives each file a location of its own in a folder, since S3 has no way to claim one.
func ObjectNames(folder string, added []files.Ref) []string {
	names, suffix := make([]string, len(added)), "_"+strings.ToLower(rand.Text()[:8])
	for i, file := range added {
		name := path.Base(file.Path)
		stem, _, _ := strings.Cut(name, ".")
		names[i] = fmt.Sprintf("%s/%s%s%d%s", folder, stem, suffix, i, name[len(stem):])
	}
	return names
}

// Upload copies each file to its location in S3.
func (s *Store) Upload(ctx context.Context, added []files.Ref, locations []string) error {
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(concurrentRequests)
	for i, file := range added {
		uploads.Go(func() error {
			content, err := s.Stream(ctx, file)
			if err != nil {
				return err
			}
			defer content.Close()
			return bucket.Write(ctx, locations[i], content)
		})
	}
	return uploads.Wait()
}

func deleteObjects(ctx context.Context, locations []string) error {
	var deletions errgroup.Group
	deletions.SetLimit(concurrentRequests)
	for _, location := range locations {
		deletions.Go(func() error { return bucket.Delete(ctx, location) })
	}
	return deletions.Wait()
}
