package server

import (
	"cmp"
	"context"
	"sync"

	"skep/internal/vfs"
	"skep/workflow"
)

func (s *Server) startScheduler(ctx context.Context) error {
	c := s.config
	s.scheduler = workflow.New(workflow.Config{
		Journal: s.node.Journal, Engine: s.engine, Clock: cmp.Or[vfs.Clock](c.Clock, vfs.SystemClock{}), Logger: c.Logger,
		Sender: c.Sender(), Scope: c.Schedules, MaxRuns: c.MaxRuns,
	})
	if err := s.scheduler.SuspendIfRestored(ctx); err != nil {
		return err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { s.scheduler.Run(life) })
	s.onClose(func() {
		stop()
		running.Wait()
	})
	return nil
}
