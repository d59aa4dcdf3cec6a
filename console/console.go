// Package console serves the web pages, and the few calls that they make: logging in, running SQL, reading system tables
// and reading files. It owns browsers' logins. What a user may see and do is left to engine and dfs.
package console

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"skep/dfs"
	"skep/engine"
	"skep/internal/auth"
	"skep/internal/vfs"
	"skep/sql/sqlerr"
)

// Prefix starts the console's paths.
const Prefix = "/console/"

const (
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxLoginBytes   = 64 << 10
	maxRequestBytes = 16 << 20
	sweepEvery      = 10 * time.Second
)

// Config is what the console runs on.
type Config struct {
	Engine *engine.Engine
	FS     *dfs.FS
	Users  *auth.Users
	// CheckLogin checks and audits a password. It wraps webhdfs.ErrLogin if that is wrong.
	CheckLogin func(request *http.Request, login, password string) (dfs.Principal, error)
	// Clock, by which logins expire, may be nil.
	Clock  vfs.Clock
	Logger *slog.Logger
}

// Console is an HTTP handler, which must be closed.
type Console struct {
	config Config
	routes http.Handler
	// ctx ends when the console closes, and each login's with it.
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	sessions atomic.Uint32

	mu     sync.Mutex
	logins map[string]*login
}

// Serves reports whether a path is the console's.
func Serves(path string) bool { return path == "/" || strings.HasPrefix(path+"/", Prefix) }

// New starts a console.
func New(config Config) *Console {
	c := &Console{config: config, logins: map[string]*login{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler(Prefix, http.StatusFound))
	mux.HandleFunc("GET "+Prefix, servePage)
	mux.HandleFunc("POST "+Prefix+"api/login", func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxLoginBytes)
		writeError(w, c.logIn(w, r))
	})
	for name, serve := range map[string]func(*call) error{
		"user": describeUser, "logout": c.logOut, "run": c.run, "cancel": c.cancel, "read": c.read, "list": c.listFolder, "file": c.sendFile,
	} {
		mux.HandleFunc("POST "+Prefix+"api/"+name, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
			writeError(w, c.asUser(w, r, serve))
		})
	}
	c.routes = http.NewCrossOriginProtection().Handler(mux)
	c.running.Go(c.sweepUntilClosed)
	return c
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	c.routes.ServeHTTP(w, r)
}

// Close ends every login, rolling back what it has not committed.
func (c *Console) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.running.Wait()
}

func (c *Console) now() time.Time {
	if c.config.Clock == nil {
		return time.Now()
	}
	return c.config.Clock.Now()
}

// call is a request of a user who has logged in.
type call struct {
	// ctx ends with the request or the login.
	ctx      context.Context
	response http.ResponseWriter
	request  *http.Request
	login    *login
	who      auth.Principal
}

// failure is an error as the pages get it.
type failure struct {
	Code    sqlerr.Code `json:"code"`
	Message string      `json:"message"`
	Detail  string      `json:"detail,omitempty"`
	Hint    string      `json:"hint,omitempty"`
	// Offset is where in the SQL the fault is, in JavaScript's UTF-16 units.
	Offset *int `json:"offset,omitempty"`
}

func failureOf(err error) *failure {
	cause := sqlerr.From(err)
	return &failure{Code: cause.Code, Message: cause.Message, Detail: cause.Detail, Hint: cause.Hint}
}

func readJSON[T any](r *http.Request) (body T, _ error) {
	err := json.NewDecoder(r.Body).Decode(&body)
	if tooLong, is := errors.AsType[*http.MaxBytesError](err); is {
		return body, sqlerr.New(sqlerr.ProgramLimitExceeded, "the request is over the limit of %d bytes", tooLong.Limit)
	} else if err != nil {
		return body, sqlerr.New(sqlerr.ProtocolViolation, "cannot read the request: %v", err)
	}
	return body, nil
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // Only a client that has gone makes this fail.
}

// writeError does nothing if there is no error.
func writeError(w http.ResponseWriter, err error) {
	if err == nil {
		return
	}
	status, described := http.StatusBadRequest, failureOf(err)
	switch described.Code {
	case sqlerr.InvalidAuthorization, sqlerr.InvalidPassword:
		status = http.StatusUnauthorized
	case sqlerr.InternalError:
		status = http.StatusInternalServerError
	}
	writeJSON(w, status, described)
}
