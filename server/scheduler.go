package server

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"skep/internal/vfs"
	"skep/workflow"
	"skep/workflow/action"
	"skep/workflow/rest"
)

func (s *Server) startScheduler(ctx context.Context) error {
	c := s.config
	s.scheduler = workflow.New(workflow.Config{
		Journal: s.node.Journal, Engine: s.engine, Clock: cmp.Or[vfs.Clock](c.Clock, vfs.SystemClock{}), Logger: c.Logger,
		Scope: c.Schedules, MaxRuns: c.MaxRuns, MaxRetries: c.OozieRetryMax,
		Actions: action.Runner{
			FS: s.node.FS, Cluster: s.node.Cluster, Tools: s.tools, Sender: c.Sender(), IdentityClasses: c.AllIdentityClasses(), SSHConfig: c.SSHConfig,
		},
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

func (s *Server) oozieHandler() http.Handler {
	return http.NewCrossOriginProtection().Handler(rest.Handler{Service: s.scheduler.Oozie, Authenticate: s.authenticate, Audit: s.audit})
}
