package server

import (
	"net/http"

	"skep/console"
)

func (s *Server) consoleHandler() http.Handler {
	pages := console.New(console.Config{
		Engine: s.engine, FS: s.node.FS, Users: s.users, CheckLogin: s.checkLogin, Clock: s.config.Clock, Logger: s.config.Logger,
	})
	s.onClose(pages.Close)
	return pages
}

// ConsoleURL is where a browser on this host finds the console, or "" if this server has none.
func (s *Server) ConsoleURL() string {
	if s.HTTP == nil || s.engine == nil {
		return ""
	}
	if s.httpCertificate != nil {
		return "https://" + Reachable(s.HTTP) + console.Prefix
	}
	return "http://" + Reachable(s.HTTP) + console.Prefix
}
