package engine

import (
	"context"
	"iter"
	"strings"
	"sync"
	"time"

	"skep/engine/pgcatalog"
	"skep/internal/auth"
	"skep/mrruntime"
	"skep/planner/catalog"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

// Client describes who is connecting.
type Client struct {
	ID        uint32
	Principal auth.Principal
	// Settings are the session's defaults.
	Settings map[string]string
	// Notify receives notices and warnings. It may be nil.
	Notify func(*sqlerr.Error)
	// CopyIn is nil if the client cannot send rows.
	CopyIn CopyIn
	// OnJob receives each job of the session as it starts. It may be nil.
	OnJob func(mrruntime.Job)
	// Disconnect ends the connection, from any goroutine. It may be nil.
	Disconnect func()
}

// Session is the state of one connection. Only Cancel and Progress may be called from other goroutines.
type Session struct {
	engine *Engine
	client Client
	// user is what the client's principal was at the last statement: rights change without a new login.
	user     auth.Principal
	settings *settings
	defaults *settings
	// announced is the settings as of the last ReportedSettings.
	announced *settings
	// txn is nil between transactions.
	txn *transaction
	// running is the context of the statement, for what lists files on its behalf.
	running context.Context
	// writer is the running statement, once it has set out to write. Under EXECUTE it is the prepared one.
	writer *parser.Parsed

	prepared map[string]*Prepared
	cursors  map[string]*Cursor
	macros   map[string]*catalog.Macro
	// temporarySchema names the schema of the session's temporary tables, once it has tried to make one.
	temporarySchema string

	mu        sync.Mutex
	interrupt context.CancelFunc
	// watched is the job whose progress the client wants.
	watched  mrruntime.Job
	activity pgcatalog.Activity
}

// Connect opens a session, which must be closed.
func (e *Engine) Connect(client Client) (*Session, error) {
	defaults, err := e.defaults.withAll(client.Settings)
	if err != nil {
		return nil, err
	}
	s := &Session{
		engine: e, client: client, user: client.Principal, settings: defaults, defaults: defaults,
		prepared: map[string]*Prepared{}, cursors: map[string]*Cursor{}, macros: map[string]*catalog.Macro{},
	}
	s.activity = pgcatalog.Activity{ID: client.ID, User: client.Principal.Name, Connected: time.Now()}
	s.noteStatement("")
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sessions[s] = struct{}{}
	return s, nil
}

// noteStatement keeps the start of a statement's text for pg_stat_activity.
func (s *Session) noteStatement(text string) {
	const kept = 1024
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.Text, s.activity.Started = strings.ToValidUTF8(text[:min(len(text), kept)], ""), time.Now()
	s.activity.Application, s.activity.State = s.settings.given("application_name"), "idle"
}

var stateNames = map[State]string{Idle: "idle", InTransaction: "idle in transaction", Failed: "idle in transaction (aborted)"}

// Close rolls back what is not committed and drops the session's temporary tables.
func (s *Session) Close() {
	s.engine.mu.Lock()
	delete(s.engine.sessions, s)
	s.engine.mu.Unlock()
	s.rollback()
	s.closeCursors(func(*Cursor) bool { return true })
	if s.temporarySchema == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := s.engine.dropTemporarySchemas(ctx, s.temporarySchema); err != nil {
		s.engine.config.Logger.Warn("temporary tables stay until the next start", "schema", s.temporarySchema, "error", err)
	}
}

// Cancel stops the statement that is running, if there is one. The session may be nil.
func (s *Session) Cancel() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.interrupt != nil {
		s.interrupt()
	}
}

// Progress describes the running job, if the client has set report_progress.
func (s *Session) Progress() []mrruntime.StageProgress {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watched == nil {
		return nil
	}
	return s.watched.Progress()
}

func (s *Session) watch(job mrruntime.Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched = job
}

// deadline is when a statement that starts now times out, or zero.
func (s *Session) deadline() time.Time {
	if s.settings.statementTimeout == 0 {
		return time.Time{}
	}
	return time.Now().Add(s.settings.statementTimeout)
}

// guarded runs a part of a statement so that Cancel and the deadline stop it, and a bug fails only the statement.
func (s *Session) guarded(parent context.Context, deadline time.Time, run func(context.Context) error) (err error) {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	if !deadline.IsZero() {
		var release context.CancelFunc
		ctx, release = context.WithDeadline(ctx, deadline)
		defer release()
	}
	s.running = ctx
	s.mu.Lock()
	s.interrupt = cancel
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		s.interrupt, s.watched, s.activity.State = nil, nil, stateNames[s.State()]
		s.mu.Unlock()
		if fault := recover(); fault != nil {
			err = s.engine.bug(fault)
		}
		if ctx.Err() != nil && sqlerr.HasCode(err, sqlerr.QueryCanceled) {
			err = sqlerr.From(context.Cause(ctx))
		}
	}()
	return run(ctx)
}

// Zone is the session's time zone.
func (s *Session) Zone() *time.Location { return s.settings.zone }

// ReportedSettings yields the settings that clients keep track of, unless nothing has been set since the last call.
func (s *Session) ReportedSettings() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if s.announced == s.settings {
			return
		}
		s.announced = s.settings
		for _, setting := range knownSettings {
			if setting.reported && !yield(setting.name, s.show(setting)) {
				return
			}
		}
	}
}

func (s *Session) notify(notice *sqlerr.Error) {
	if s.client.Notify != nil && (notice.Code != sqlerr.Notice || s.settings.notices) {
		s.client.Notify(notice)
	}
}

func (s *Session) notice(message string) {
	s.notify(&sqlerr.Error{Code: sqlerr.Notice, Message: message})
}
