package distcp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"skep/engine/storage"
	"skep/transfer/maponly"
)

// choose lists the files that need a task, and counts those that are known to need none.
func (r *run) choose() (work []fileCopy, skipped int64, _ error) {
	for _, name := range slices.Sorted(maps.Keys(r.wanted)) {
		source := r.wanted[name]
		present, exists := r.present[name]
		file := fileCopy{Source: source.Ref, Target: r.targetOf(name)}
		switch {
		case exists && present.IsDir != source.IsDir:
			return nil, 0, invalid("one of %s and %s is a folder, and the other a file", source.Path, present.Path)
		case source.IsDir:
		case !exists || r.overwrite || r.update && present.Size != source.Size:
			work = append(work, file)
		case !r.update || r.skipCRC && !present.Modified.Before(source.Modified.Truncate(timeGrain)):
			skipped++
		default:
			file.Present = &present.Ref
			work = append(work, file)
		}
	}
	return work, skipped, nil
}

// spread gives each file, from the largest down, to the task that has the least so far.
func spread(work []fileCopy, tasks int) [][]fileCopy {
	const costPerFile, leastPerTask = 256 << 10, 4 << 20
	var total int64
	for _, file := range work {
		total += file.Source.Size + costPerFile
	}
	slices.SortStableFunc(work, func(a, b fileCopy) int { return cmp.Compare(b.Source.Size, a.Source.Size) })
	splits := make([][]fileCopy, min(tasks, len(work), 1+int(total/leastPerTask)))
	loads := make([]int64, len(splits))
	for _, file := range work {
		least := slices.Index(loads, slices.Min(loads))
		splits[least], loads[least] = append(splits[least], file), loads[least]+file.Source.Size+costPerFile
	}
	return splits
}

func (r *run) copyAll() error {
	work, skipped, err := r.choose()
	if err != nil {
		return err
	}
	job := maponly.Job[plan, []fileCopy]{Kind: KindName, Name: "distcp to " + r.target, Splits: spread(work, r.tasks), SideEffects: true}
	job.Plan = plan{Remotes: r.remotes, BytesPerSecond: r.bandwidth * (1 << 20), IgnoreFailures: r.ignoreFailures}
	if storage.InDFS(r.target) || storage.OnDisk(r.target) {
		staging, err := r.stage(work)
		if err != nil {
			return err
		}
		defer staging.Close()
		job.Plan.Staging, job.SideEffects = staging.Token(), false
	}
	reports, err := maponly.Run[[]copied](r.ctx, r.Cluster, r.call, job, &r.outcome)
	if err != nil {
		return err
	}
	receipts, counts := map[string][]byte{}, map[string]int64{"SKIP": skipped, "COPY": 0, "FAIL": 0, "BYTESCOPIED": 0}
	for task, results := range reports {
		for i, result := range results {
			switch file := job.Splits[task][i]; {
			case result.Failure != "":
				counts["FAIL"]++
				fmt.Fprintf(r.call.Stderr, "Could not copy %s: %s\n", file.Source.Path, result.Failure)
			case result.Same:
				counts["SKIP"]++
			default:
				counts["COPY"]++
				counts["BYTESCOPIED"] += file.Source.Size
				receipts[file.Target] = result.Receipt
			}
		}
	}
	doomed := r.surplus()
	if err := r.publish(receipts, doomed); err != nil {
		return err
	}
	for name, count := range counts {
		maponly.Count(&r.outcome, "org.apache.hadoop.tools.mapred.CopyMapper$Counter", name, count)
	}
	_, err = fmt.Fprintf(r.call.Stderr, "Files Copied=%d\nFiles Skipped=%d\nFiles Failed=%d\nPaths Deleted=%d\nBytes Copied=%d\n",
		counts["COPY"], counts["SKIP"], counts["FAIL"], len(doomed), counts["BYTESCOPIED"])
	return err
}

// surplus lists what -delete removes, each folder after what it holds. It is nothing unless some source is a folder.
func (r *run) surplus() (doomed []entry) {
	if _, mirrors := r.wanted[""]; !r.delete || !mirrors {
		return nil
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(r.present))) {
		if _, wanted := r.wanted[name]; !wanted {
			doomed = append(doomed, r.present[name])
		}
	}
	return doomed
}
