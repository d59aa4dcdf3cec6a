package dfs

import (
	"context"
	"fmt"
	"slices"

	"skep/dfs/block"
	"skep/internal/codec"
	"skep/internal/journal"
	"skep/internal/roster"
)

// Location says where a file's blocks are.
type Location []block.Located

// Locate finds a content's blocks. They stay readable for as long as a Snapshot that has the file is held.
func (fs *FS) Locate(content Content) (Location, error) {
	view := fs.config.Journal.View()
	location := make(Location, len(content))
	for i, extent := range content {
		var err error
		if location[i], err = fs.locate(view, extent); err != nil {
			return nil, err
		}
	}
	return location, nil
}

// LocateStaged finds a file that is not published yet. It stays readable until its staging is closed.
func LocateStaged(stagedReceipt []byte) (Location, error) {
	staged, err := decodeReceipt(stagedReceipt)
	return staged.Blocks, err
}

func (fs *FS) locate(view *journal.View, extent block.Extent) (block.Located, error) {
	record, _, err := load[blockRecord](view, blockKey(extent.ID))
	var live, doubtful []block.Holder
	for i, id := range slices.Concat(record.Holders, record.Damaged) {
		worker := fs.config.Roster.Find(id)
		if worker.Health == roster.Live && i < len(record.Holders) {
			live = append(live, asHolder(worker))
		} else if !worker.Replaced {
			doubtful = append(doubtful, asHolder(worker))
		}
	}
	return block.Located{Block: extent, Holders: append(live, doubtful...)}, err
}

func asHolder(worker roster.Worker) block.Holder {
	return block.Holder{Worker: worker.ID, Address: worker.Address}
}

func (fs *FS) serveLocate(ctx context.Context, extent block.Extent) (block.Located, error) {
	view, err := fs.config.Journal.Sync(ctx)
	if err != nil {
		return block.Located{}, err
	}
	return fs.locate(view, extent)
}

// Locator is the location as bytes, for Client.Open.
func (l Location) Locator() []byte { return codec.Encode(l) }

// Hosts returns the IDs of the workers that hold the block in the middle of a range of the file.
func (l Location) Hosts(offset, length int64) (workers []string) {
	offset += length / 2
	for i, located := range l {
		if offset -= located.Block.Size; offset < 0 || i == len(l)-1 {
			for _, holder := range located.Holders {
				workers = append(workers, holder.Worker)
			}
			break
		}
	}
	return workers
}

// LocatorHosts is Location.Hosts for a locator. It returns none for one that is not the file system's.
func LocatorHosts(locator []byte, offset, length int64) []string {
	location, _ := codec.Decode[Location](locator)
	return location.Hosts(offset, length)
}

// Client is how a task reads and writes files, without asking a master.
type Client struct{ Blocks *block.Client }

// Open reads the file that a locator describes. The name is for messages.
func (c Client) Open(ctx context.Context, name string, locator []byte) (*block.Reader, error) {
	location, err := codec.Decode[Location](locator)
	if err != nil {
		return nil, fmt.Errorf("malformed locator of %s: %w", name, err)
	}
	return c.Blocks.Open(ctx, name, location), nil
}

// Output makes the new files of one task attempt.
type Output struct {
	token   token
	session *block.Session
	err     error
}

// Stage starts an attempt's output, with the token of a Staging.
func (c Client) Stage(ctx context.Context, stagingToken []byte) *Output {
	decoded, err := codec.Decode[token](stagingToken)
	if err != nil {
		err = fmt.Errorf("malformed staging token: %w", err)
	}
	return &Output{decoded, c.Blocks.Begin(ctx, decoded.Permit), err}
}

// Create starts a nameless file.
func (o *Output) Create() (*StagedFile, error) {
	if o.err != nil {
		return nil, o.err
	}
	return &StagedFile{o, o.session.Create()}, nil
}

// Sync returns when every finished file is durable. No receipt may be published before it has.
func (o *Output) Sync() error { return o.session.Sync() }

// StagedFile is a file being written.
type StagedFile struct {
	output *Output
	writer *block.Writer
}

func (f *StagedFile) Write(data []byte) (int, error) { return f.writer.Write(data) }

// Finish ends the file, and returns the receipt for Editor.Publish.
func (f *StagedFile) Finish() ([]byte, error) { return f.receipt(f.writer.Finish()) }

// Abort discards the file. It does nothing after Finish.
func (f *StagedFile) Abort() { f.writer.Abort() }

func (f *StagedFile) receipt(blocks []block.Located, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	token := f.output.token
	return codec.Encode(receipt{token.Staging, journal.Index(token.Permit.Epoch), token.Layout, blocks}), nil
}
