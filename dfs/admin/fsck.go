package admin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"skep/dfs"
	"skep/internal/journal"
	"skep/internal/roster"
)

// FsckUsage lists the options of fsck.
const FsckUsage = "Usage: skep fsck <path> [-list-corruptfileblocks | [-delete] [-files [-blocks [-locations | -racks]]]]"

// check is one run of fsck. It reads what the masters know; readers and the scrubber are who find damage.
type check struct {
	*session
	view  *journal.View
	flags []string

	workers, racks int

	folders, files, blocks, replicas, under, over, missing, corrupt int
	bytes                                                           int64
	broken                                                          []dfs.Status
}

func (c *check) has(flag string) bool { return slices.Contains(c.flags, flag) }

func fsck(s *session, args []string) (err error) {
	c, top := &check{session: s}, ""
	for _, arg := range args {
		if slices.Contains([]string{"-files", "-blocks", "-locations", "-racks", "-delete", "-list-corruptfileblocks", "-openforwrite"}, arg) {
			c.flags = append(c.flags, arg)
		} else if top != "" || strings.HasPrefix(arg, "-") {
			return fmt.Errorf("fsck: Illegal option %s\n%s", arg, FsckUsage)
		} else {
			top = arg
		}
	}
	if len(args) == 0 {
		return errors.New(FsckUsage)
	}
	if err := c.run(cmp.Or(top, "/")); err != nil {
		return fmt.Errorf("fsck: %w", err)
	}
	return nil
}

func (c *check) run(name string) (err error) {
	if c.view, err = c.fs.Journal().Sync(c.ctx); err != nil {
		return err
	}
	c.countWorkers()
	tree := dfs.NewTree(c.view, c.who)
	top, err := tree.Stat(name)
	if errors.Is(err, dfs.ErrNotFound) {
		c.printf("Path '%s' does not exist\n", name)
		return nil
	}
	if err == nil {
		err = tree.Walk(top.Path, c.visit)
	}
	if err != nil {
		return err
	}
	if len(c.broken) > 0 {
		c.exit = 1
	}
	if c.has("-list-corruptfileblocks") {
		c.printf("The filesystem under path '%s' has %d CORRUPT files\n", top.Path, len(c.broken))
		return nil
	}
	c.summarize(top.Path)
	if !c.has("-delete") {
		return nil
	}
	for _, file := range c.broken {
		err = errors.Join(err, c.fs.Update(c.ctx, c.who, func(e *dfs.Editor) error {
			// A file that has been replaced since the check is not the broken one.
			if now, err := e.Stat(file.Path); err != nil || now.ID != file.ID {
				return err
			}
			return e.Remove(file.Path, false)
		}))
	}
	return err
}

func (c *check) visit(status dfs.Status) error {
	if status.IsDir {
		if c.folders++; c.has("-files") {
			c.printf("%s <dir>\n", status.Path)
		}
		return c.ctx.Err()
	}
	blocks, err := c.fs.Health(c.view, status.Content)
	if err != nil {
		return err
	}
	c.files, c.bytes = c.files+1, c.bytes+status.Size()
	var problems []string
	for _, block := range blocks {
		if problem := c.tally(block); problem != "" {
			problems = append(problems, problem)
		}
		if block.Lost() && c.has("-list-corruptfileblocks") {
			c.printf("blk_%s\t%s\n", block.Block.ID, status.Path)
		}
	}
	if slices.ContainsFunc(blocks, dfs.BlockHealth.Lost) {
		c.broken = append(c.broken, status)
	}
	if c.has("-files") {
		c.printf("%s %d bytes, replicated: replication=%d, %d block(s):  %s\n",
			status.Path, status.Size(), status.Layout.Replication, len(blocks), cmp.Or(strings.Join(problems, " "), "OK"))
		c.printBlocks(blocks)
	} else if len(problems) > 0 && !c.has("-list-corruptfileblocks") {
		c.printf("%s:  %s\n", status.Path, strings.Join(problems, " "))
	}
	return nil
}

// tally counts a block, and says what is wrong with it. Fewer replicas than it wants are worth a line only if there are
// workers to hold more, or every file on a laptop would have one.
func (c *check) tally(block dfs.BlockHealth) (problem string) {
	c.blocks, c.replicas = c.blocks+1, c.replicas+len(block.Good)
	switch {
	case block.Lost() && block.Damaged > 0:
		c.corrupt++
		return fmt.Sprintf("CORRUPT block blk_%s.", block.Block.ID)
	case block.Lost():
		c.missing++
		return fmt.Sprintf("MISSING block blk_%s of %d B.", block.Block.ID, block.Block.Size)
	case block.UnderReplicated():
		if c.under++; block.Counted < c.workers {
			return fmt.Sprintf("Under replicated blk_%s. Target Replicas is %d but found %d live replica(s).", block.Block.ID, block.Want, block.Counted)
		}
	case block.Counted > block.Want:
		c.over++
	}
	return ""
}

func (c *check) printBlocks(blocks []dfs.BlockHealth) {
	for i := 0; i < len(blocks) && c.has("-blocks"); i++ {
		c.printf("%d. blk_%s len=%d Live_repl=%d", i, blocks[i].Block.ID, blocks[i].Block.Size, len(blocks[i].Good))
		var places []string
		for _, worker := range blocks[i].Good {
			if c.has("-racks") {
				places = append(places, worker.Rack+"/"+string(worker.Address))
			} else {
				places = append(places, string(worker.Address))
			}
		}
		if c.has("-locations") || c.has("-racks") {
			c.printf("  [%s]", strings.Join(places, ", "))
		}
		c.printf("\n")
	}
}

func (c *check) countWorkers() {
	racks := map[string]bool{}
	for _, worker := range c.fs.Roster().Workers() {
		if worker.Health != roster.Dead && !worker.Retiring {
			c.workers, racks[worker.Rack] = c.workers+1, true
		}
	}
	c.racks = len(racks)
}

func (c *check) summarize(top string) {
	verdict := "HEALTHY"
	if len(c.broken) > 0 {
		verdict = "CORRUPT"
	}
	c.printf("\nStatus: %s\n Number of data-nodes:\t%d\n Number of racks:\t\t%d\n Total dirs:\t\t\t%d\n", verdict, c.workers, c.racks, c.folders)
	c.printf("\nReplicated Blocks:\n Total size:\t%d B\n Total files:\t%d\n Total blocks (validated):\t%d\n", c.bytes, c.files, c.blocks)
	c.printf(" Over-replicated blocks:\t%d (%.1f %%)\n", c.over, percent(c.over, c.blocks))
	c.printf(" Under-replicated blocks:\t%d (%.1f %%)\n", c.under, percent(c.under, c.blocks))
	c.printf(" Average block replication:\t%.1f\n", float64(c.replicas)/float64(max(1, c.blocks)))
	c.printf(" Missing blocks:\t\t%d\n Corrupt blocks:\t\t%d\n", c.missing, c.corrupt)
	c.printf("\nThe filesystem under path '%s' is %s\n", top, verdict)
}
