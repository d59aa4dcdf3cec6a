package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// mountDisks gives each node a small disk of its own, in memory. That takes Linux, and the right to mount.
func mountDisks(nodes []*node) (unmount func(), err error) {
	var mounted []string
	unmount = func() {
		for _, folder := range mounted {
			if output, err := exec.Command("umount", "--lazy", folder).CombinedOutput(); err != nil {
				fmt.Printf("%s is still mounted: %s", folder, output)
			}
		}
	}
	for _, n := range nodes {
		if err := os.Mkdir(n.data, 0o700); err != nil {
			return unmount, err
		}
		if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=1g,mode=0700", "tmpfs", n.data).CombinedOutput(); err != nil {
			return unmount, fmt.Errorf("%w: %s", err, output)
		}
		mounted = append(mounted, n.data)
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	go func() {
		<-interrupted
		unmount()
		os.Exit(1)
	}()
	return unmount, nil
}

// fillDisks takes every free byte of the nodes' disks, again and again, as another program's log might. Half way it restarts them.
func (c *cluster) fillDisks(ctx context.Context, length time.Duration, nodes ...*node) (err error) {
	var fillers []*os.File
	for _, n := range nodes {
		filler, err := os.Create(filepath.Join(n.data, "filler"))
		if err != nil {
			return err
		}
		defer os.Remove(filler.Name())
		defer filler.Close()
		fillers = append(fillers, filler)
	}
	const turns = 8
	padding := make([]byte, 1<<20)
	for turn := 0; turn < turns && err == nil; turn++ {
		for i, filler := range fillers {
			for err == nil {
				_, err = filler.Write(padding)
			}
			if !errors.Is(err, syscall.ENOSPC) {
				return err
			}
			if err = nil; turn == turns/2 {
				err = errors.Join(nodes[i].kill(), c.start(nodes[i]))
			}
		}
		pause(ctx, length/turns)
	}
	return err
}

// pretendFull leaves a worker no room for a block or a spill, by a reserve that is larger than any disk.
func (c *cluster) pretendFull(ctx context.Context, length time.Duration, worker *node) error {
	err := errors.Join(worker.kill(), c.start(worker, "--reserve", "100000GiB"))
	pause(ctx, length)
	return errors.Join(err, worker.kill(), c.start(worker))
}
