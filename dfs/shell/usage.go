package shell

import (
	"fmt"
	"text/tabwriter"

	"skep/dfs/webhdfs"
)

func (in *invocation) summarize(it item) (webhdfs.ContentSummary, error) {
	answer, err := in.do("GETCONTENTSUMMARY", it, nil)
	return orZero(answer.ContentSummary), err
}

func du(in *invocation) error {
	table := tabwriter.NewWriter(in.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	if in.has("v") {
		fmt.Fprintln(table, "SIZE\tDISK_SPACE_CONSUMED_WITH_ALL_REPLICAS\tFULL_PATH_NAME")
	}
	return in.each(in.operandsOrHome(), func(top item) (err error) {
		items := []item{top}
		if top.IsDir() && !in.has("s") {
			items, err = top.children()
		}
		for _, it := range items {
			sum, err := in.summarize(it)
			if in.report(err); err == nil {
				fmt.Fprintf(table, "%s\t%s\t%s\n", in.size(sum.Length), in.size(sum.SpaceConsumed), it.name)
			}
		}
		return err
	})
}

func count(in *invocation) error {
	line := func(quotas [4]string, counts [3]string, name string) {
		if in.has("q") || in.has("u") {
			in.printf("%12s %15s %15s %15s ", quotas[0], quotas[1], quotas[2], quotas[3])
		}
		if !in.has("u") {
			in.printf("%12s %12s %18s ", counts[0], counts[1], counts[2])
		}
		in.printf("%s\n", name)
	}
	if in.has("v") {
		line([4]string{"QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"}, [3]string{"DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"}, "PATHNAME")
	}
	return in.each(in.operands, func(it item) error {
		sum, err := in.summarize(it)
		if err != nil {
			return err
		}
		quotas := [4]string{"none", "inf", "none", "inf"}
		if sum.Quota >= 0 {
			quotas[0], quotas[1] = in.size(sum.Quota), in.size(sum.Quota-sum.DirectoryCount-sum.FileCount)
		}
		if sum.SpaceQuota >= 0 {
			quotas[2], quotas[3] = in.size(sum.SpaceQuota), in.size(sum.SpaceQuota-sum.SpaceConsumed)
		}
		line(quotas, [3]string{in.size(sum.DirectoryCount), in.size(sum.FileCount), in.size(sum.Length)}, it.name)
		return nil
	})
}

func df(in *invocation) error {
	answer, err := in.Client.Do(in.ctx, "GETSTATUS", "/", nil, nil)
	if err != nil {
		return err
	}
	status, name := orZero(answer.FsStatus), in.remote.uri("")
	headings := []string{"Size", "Used", "Available", "Use%"}
	cells := []string{in.size(status.Capacity), in.size(status.Used), in.size(status.Remaining), fmt.Sprintf("%.0f%%", 100*float64(status.Used)/float64(max(1, status.Capacity)))}
	top, bottom := fmt.Sprintf("%-*s", len(name), "Filesystem"), name
	for i, cell := range cells {
		width := 2 + max(len(cell), len(headings[i]))
		top, bottom = top+fmt.Sprintf("%*s", width, headings[i]), bottom+fmt.Sprintf("%*s", width, cell)
	}
	in.printf("%s\n%s\n", top, bottom)
	return nil
}
