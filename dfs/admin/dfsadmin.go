package admin

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/dfs"
	"skep/internal/bytesize"
	"skep/internal/rpc"
)

const many = math.MaxInt

type adminCommand struct {
	name, operands string
	least, most    int
	run            func(*session, []string) error
}

var adminCommands = []adminCommand{
	{"report", "[-live] [-dead] [-decommissioning]", 0, 3, report},
	{"printTopology", "", 0, 0, printTopology},
	{"safemode", "enter | leave | get | wait", 1, 1, safeMode},
	{"saveNamespace", "", 0, 0, saveNamespace},
	{"setQuota", "<quota> <dirname>...", 2, many, func(s *session, args []string) error { return setQuota(s, args, false) }},
	{"clrQuota", "<dirname>...", 1, many, func(s *session, args []string) error { return applyQuota(s, args, dfs.Usage{Space: -1}) }},
	{"setSpaceQuota", "<quota> <dirname>...", 2, many, func(s *session, args []string) error { return setQuota(s, args, true) }},
	{"clrSpaceQuota", "<dirname>...", 1, many, func(s *session, args []string) error { return applyQuota(s, args, dfs.Usage{Names: -1}) }},
	{"decommission", "<worker>...", 1, many, func(s *session, args []string) error { return setRetiring(s, args, true) }},
	{"recommission", "<worker>...", 1, many, func(s *session, args []string) error { return setRetiring(s, args, false) }},
	{"balance", "[<threshold percent>]", 0, 1, balance},
	{"removeMaster", "<address>", 1, 1, removeMaster},
}

// Usage lists the commands of dfsadmin.
func Usage() string {
	lines := []string{"Usage: skep dfsadmin"}
	for _, c := range adminCommands {
		lines = append(lines, "\t["+strings.TrimSpace("-"+c.name+" "+c.operands)+"]")
	}
	return strings.Join(lines, "\n")
}

func dfsadmin(s *session, args []string) error {
	if len(args) == 0 {
		return errors.New(Usage())
	}
	if args[0] == "-help" {
		s.printf("%s\n", Usage())
		return nil
	}
	at := slices.IndexFunc(adminCommands, func(c adminCommand) bool { return "-"+c.name == args[0] })
	if at < 0 {
		return fmt.Errorf("%s: Unknown command\n%s", strings.TrimPrefix(args[0], "-"), Usage())
	}
	c, operands := adminCommands[at], args[1:]
	if len(operands) < c.least || len(operands) > c.most {
		return fmt.Errorf("%s: usage: skep dfsadmin -%s %s", c.name, c.name, c.operands)
	}
	err := s.who.MustBeSuperuser()
	if err == nil || slices.Equal(args, []string{"-safemode", "get"}) || slices.Equal(args, []string{"-safemode", "wait"}) {
		err = c.run(s, operands)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	return nil
}

func safeMode(s *session, args []string) error {
	action := args[0]
	if !slices.Contains([]string{"enter", "leave", "get", "wait"}, action) {
		return fmt.Errorf("%q is not enter, leave, get or wait", action)
	}
	if action == "enter" || action == "leave" {
		if err := s.fs.Update(s.ctx, s.who, func(e *dfs.Editor) error { return e.SetSafeMode(action == "enter") }); err != nil {
			return err
		}
	}
	for {
		view, err := s.fs.Journal().Sync(s.ctx)
		if err != nil {
			return err
		}
		if !dfs.InSafeMode(view) {
			s.printf("Safe mode is OFF\n")
			return nil
		}
		if action != "wait" {
			s.printf("Safe mode is ON\n")
			return nil
		}
		if err := rpc.Pause(s.ctx, time.Second); err != nil {
			return err
		}
	}
}

func saveNamespace(s *session, _ []string) error {
	view, err := s.fs.Journal().Sync(s.ctx)
	if err != nil {
		return err
	}
	if !dfs.InSafeMode(view) {
		return errors.New("Safe mode should be turned ON in order to create namespace image.") //nolint:staticcheck // Hadoop's wording.
	}
	if err := s.fs.Journal().Checkpoint(); err != nil {
		return err
	}
	s.printf("Save namespace successful\n")
	return nil
}

func setQuota(s *session, args []string, space bool) error {
	limit, err := bytesize.Parse(args[0])
	if err != nil || limit == 0 {
		return fmt.Errorf("%q is not a valid value for a quota", args[0])
	}
	if space {
		return applyQuota(s, args[1:], dfs.Usage{Names: -1, Space: limit})
	}
	return applyQuota(s, args[1:], dfs.Usage{Names: limit, Space: -1})
}

func applyQuota(s *session, folders []string, quota dfs.Usage) (err error) {
	for _, folder := range folders {
		err = errors.Join(err, s.fs.Update(s.ctx, s.who, func(e *dfs.Editor) error { return e.SetQuota(folder, quota) }))
	}
	return err
}

func setRetiring(s *session, workers []string, retiring bool) error {
	for _, worker := range workers {
		if err := s.fs.Roster().SetRetiring(s.ctx, worker, retiring); err != nil {
			return err
		}
		if retiring {
			s.printf("Decommissioning %s. Stop it when -report shows it as Decommissioned.\n", worker)
		} else {
			s.printf("%s is back in service\n", worker)
		}
	}
	return nil
}

func balance(s *session, args []string) (err error) {
	threshold := 10.0
	if len(args) > 0 {
		if threshold, err = strconv.ParseFloat(args[0], 64); err != nil || !(threshold >= 0 && threshold <= 100) {
			return fmt.Errorf("the threshold must be a percentage, not %q", args[0])
		}
	}
	moved, err := s.fs.Balance(s.ctx, threshold/100)
	if err == nil {
		s.printf("Moved %d replicas, %s\n", moved.Blocks, exactSize(moved.Bytes))
	}
	return err
}

func removeMaster(s *session, args []string) error {
	if err := s.fs.Journal().RemoveMaster(s.ctx, rpc.Address(args[0])); err != nil {
		return err
	}
	s.printf("Removed master %s\n", args[0])
	return nil
}
