// Command soak runs queries, loads, transactions, a schedule and compaction on a cluster on loopback, while nodes are killed
// and a disk runs out of room. It fails if an acknowledged row is lost, an answer is wrong, or a node leaks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"skep/benchmarks/internal/rig"
)

func main() {
	length := flag.Duration("for", 20*time.Minute, "how long the failures go on")
	binary := flag.String("skep", "", "a Skep binary (default: build one)")
	flag.Parse()
	dir, err := os.MkdirTemp("", "skep-soak-")
	if err == nil && *binary == "" {
		*binary, err = rig.Build(dir)
	}
	if err == nil {
		err = soak(*binary, dir, *length)
	}
	if err != nil {
		log.Fatalf("%v\nThe nodes' logs are in %s.", err, dir)
	}
	fmt.Println("The soak has passed.")
	if err := os.RemoveAll(dir); err != nil {
		log.Fatal(err)
	}
}

func soak(binary, dir string, length time.Duration) (verdict error) {
	c, err := planCluster(binary, dir)
	unmount, refusal := mountDisks(slices.Concat(c.masters[1:], c.workers[1:]))
	defer unmount()
	if c.mounted = refusal == nil; !c.mounted {
		fmt.Printf("No disk will really fill, since none can be mounted; a worker gets a huge --reserve instead. Run as root on Linux. (%q)\n", refusal)
	}
	for _, n := range slices.Concat(c.masters, c.workers) {
		err = errors.Join(err, c.start(n))
		defer func() { verdict = errors.Join(verdict, n.kill()) }()
	}
	b := &books{cluster: c, dir: dir, outcomes: map[string]int{}}
	if err = errors.Join(err, b.once(func(conn *rig.Conn) error { return rig.Run(conn, "SELECT 1") })); err != nil {
		return err
	}
	if err := b.once(func(conn *rig.Conn) error { return rig.Run(conn, setUp...) }); err != nil {
		return err
	}
	// The first master and the first worker are never killed, so what they leak adds up.
	witnesses := []*node{c.masters[0], c.workers[0]}
	err = b.work(15*time.Second, func(ctx context.Context) error { <-ctx.Done(); return nil })
	before, beforeErr := b.measureIdle(witnesses)
	if err := errors.Join(err, beforeErr, b.work(length, b.disturb)); err != nil {
		return err
	}
	for _, outcome := range slices.Sorted(maps.Keys(b.outcomes)) {
		fmt.Printf("%8d %s\n", b.outcomes[outcome], outcome)
	}
	b.faults = append(b.faults, b.once(b.audit), b.once(b.checkSchedule))
	after, err := b.measureIdle(witnesses)
	for i := 0; i < len(witnesses) && err == nil; i++ {
		for _, gauge := range gauges {
			was, is := before[i][gauge.name], after[i][gauge.name]
			if fmt.Printf("%s %s: %.0f, then %.0f\n", witnesses[i].name, gauge.name, was, is); is > was+gauge.slack {
				b.faults = append(b.faults, fmt.Errorf("%s leaks %s", witnesses[i].name, gauge.name))
			}
		}
	}
	if report, failure := c.command("fsck", "/", "--server", c.masters[0].http).CombinedOutput(); failure != nil {
		b.faults = append(b.faults, fmt.Errorf("fsck: %s", report))
	}
	return errors.Join(append(b.faults, err)...)
}

// once gives a healthy cluster two minutes to do some work.
func (b *books) once(work func(*rig.Conn) error) (err error) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		var conn *rig.Conn
		if conn, err = b.connect(b.masters[0]); err == nil {
			err = errors.Join(work(conn), conn.Close())
		}
		if _, isWrong := errors.AsType[wrong](err); err == nil || isWrong {
			break
		}
	}
	return err
}

func (b *books) work(length time.Duration, meanwhile func(context.Context) error) error {
	ctx, stop := context.WithTimeout(context.Background(), length)
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	clients.Go(func() { b.repeat(ctx, "insert", 300*time.Millisecond, b.insert) })
	clients.Go(func() { b.repeat(ctx, "load", 2*time.Second, b.load) })
	clients.Go(func() { b.repeat(ctx, "overwrite", 3*time.Second, b.overwrite) })
	clients.Go(func() { b.repeat(ctx, "audit", time.Second, b.audit) })
	for range 2 {
		clients.Go(func() { b.repeat(ctx, "transfer", 700*time.Millisecond, b.transfer) })
	}
	return meanwhile(ctx)
}

// disturb causes one failure after another, and mends each.
func (b *books) disturb(ctx context.Context) (err error) {
	for turn := 0; err == nil && pause(ctx, 10*time.Second); turn++ {
		master, worker := b.masters[1+rand.N(len(b.masters)-1)], b.workers[1+rand.N(len(b.workers)-1)]
		outage := 2*time.Second + rand.N(12*time.Second)
		switch turn % 5 {
		case 0:
			err = master.kill()
			pause(ctx, outage)
			err = errors.Join(err, b.start(master))
		case 1:
			// Freezing it hands the lead to a master that may be killed.
			err = b.masters[0].process.Process.Signal(syscall.SIGSTOP)
			pause(ctx, outage)
			err = errors.Join(err, b.masters[0].process.Process.Signal(syscall.SIGCONT))
		case 2:
			if b.mounted {
				// Two of the three masters, so that no commit can do without a full disk.
				err = b.fillDisks(ctx, 2*outage, worker, b.masters[1], b.masters[2])
			} else {
				err = b.pretendFull(ctx, 2*outage, worker)
			}
		default:
			err = worker.kill()
			pause(ctx, outage*time.Duration(1+turn%2*3))
			err = errors.Join(err, b.start(worker))
		}
		b.note("failure", err)
	}
	return err
}

// checkSchedule finds each nominal time from the first to the last, once the schedule has caught up.
func (b *books) checkSchedule(conn *rig.Conn) error {
	const gaps = "SELECT count(*) - extract(epoch FROM max(nominal) - min(nominal))::int / 5 - 1, now()::timestamp - max(nominal) < INTERVAL '20 s' FROM ticks"
	rows, err := conn.Query(gaps)
	if err == nil && fmt.Sprint(rows) != "[[0 t]]" {
		return fmt.Errorf("the schedule has gaps or lags: %v", rows)
	}
	return err
}

func (b *books) measureIdle(nodes []*node) (all []map[string]float64, _ error) {
	// Workers hear of a dead master's jobs, and drop their output, only after a while.
	time.Sleep(40 * time.Second)
	for _, n := range nodes {
		values, err := b.measure(n)
		if err != nil {
			return nil, err
		}
		all = append(all, values)
	}
	return all, nil
}
