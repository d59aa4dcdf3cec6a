package load

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// version tells whether a file has changed.
type version struct {
	size     int64
	modified time.Time
}

type watched struct {
	version
	since time.Time
	done  bool
}

// Watch calls take once for each file in a folder that has stayed unchanged for a while, and again if it then changes.
// It returns when ctx ends or take fails. What has been taken before a restart is for take to know, as Load does.
func Watch(ctx context.Context, folder string, settle time.Duration, take func(name string) error) error {
	known := map[string]watched{}
	for {
		names, err := List(folder)
		if _, gone := os.Stat(folder); gone != nil || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(gone, err)
		}
		present := make(map[string]watched, len(names))
		for _, name := range names {
			info, err := os.Stat(name)
			if err != nil || info.Size() == 0 || ctx.Err() != nil {
				continue
			}
			file := known[name]
			if now := (version{info.Size(), info.ModTime()}); now != file.version {
				file = watched{version: now, since: time.Now()}
			} else if !file.done && time.Since(file.since) >= settle {
				if err := take(name); err != nil {
					return err
				}
				file.done = true
			}
			present[name] = file
		}
		known = present
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(max(min(settle/4, time.Second), 10*time.Millisecond)):
		}
	}
}
