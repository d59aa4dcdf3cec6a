package dfs

import (
	"context"

	"skep/dfs/block"
	"skep/internal/rpc"
)

// Named is a content, by its Identity, at the path where it was found.
type Named struct {
	_              struct{} `cbor:",toarray"`
	Path, Identity string
}

var replacedMethod = rpc.Method[[]Named, []int]("dfs.Replaced")

// Replaced returns the positions of the files whose paths now have another content, or none. Any master may answer.
func (c Client) Replaced(ctx context.Context, files []Named) ([]int, error) {
	return block.AskMaster(ctx, c.Blocks, replacedMethod, files)
}

func (fs *FS) serveReplaced(ctx context.Context, files []Named) (positions []int, _ error) {
	// A master that is cut off would go on calling every file current.
	view, err := fs.config.Journal.Sync(ctx)
	if err != nil {
		return nil, err
	}
	tree := NewTree(view, System)
	for i, file := range files {
		if now, err := tree.File(file.Path); err != nil || now.Content.Identity() != file.Identity {
			positions = append(positions, i)
		}
	}
	return positions, nil
}
