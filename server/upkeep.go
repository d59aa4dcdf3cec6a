package server

import (
	"context"
	"sync"
)

// startUpkeep has the engine expire history and merge small files in the background.
func (s *Server) startUpkeep(context.Context) error {
	life, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.engine.Upkeep(life) })
	s.onClose(func() {
		stop()
		running.Wait()
		// A command that opens a folder for one statement ends before the first round, every time.
		if s.RPC == "" {
			s.engine.LastUpkeep()
		}
	})
	return nil
}
