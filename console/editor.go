package console

import (
	"context"
	"crypto/rand"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"skep/engine"
	"skep/mrruntime"
	"skep/sql/sqlerr"
)

const maxEditorsPerLogin = 16

// The SQLSTATEs that only the console gives.
const (
	connectionDoesNotExist sqlerr.Code = "08003"
	objectInUse            sqlerr.Code = "55006"
)

// editor is the SQL session of one browser tab, which keeps its settings, temporary tables and transaction between runs.
type editor struct {
	id  string
	ctx context.Context
	end context.CancelFunc
	// inUse is held by whoever uses session.
	inUse   sync.Mutex
	session *engine.Session
	output  atomic.Pointer[eventStream]

	// The console's lock guards the rest. cancelRun is set during a run.
	cancelRun context.CancelFunc
	used      time.Time
	idleLimit time.Duration
}

func (e *editor) isOver(now time.Time) bool {
	return e.ctx.Err() != nil || e.idleLimit > 0 && now.Sub(e.used) > e.idleLimit
}

func (e *editor) send(message event) {
	if output := e.output.Load(); output != nil {
		output.send(message)
	}
}

// client counts its ids down, since the wire counts up.
func (c *Console) client(call *call, settings map[string]string) engine.Client {
	settings["application_name"] = "skep console"
	return engine.Client{ID: math.MaxInt32 - c.sessions.Add(1)%(1<<30), Principal: call.who, Settings: settings}
}

func (c *Console) newEditor(call *call, settings map[string]string) (_ *editor, err error) {
	e := &editor{id: rand.Text()}
	e.ctx, e.end = context.WithCancel(call.login.ctx)
	client := c.client(call, settings)
	client.Disconnect = e.end
	client.Notify = func(notice *sqlerr.Error) { e.send(event{Notice: failureOf(notice)}) }
	client.OnJob = func(job mrruntime.Job) { e.send(event{Job: job.ID()}) }
	if e.session, err = c.config.Engine.Connect(client); err != nil {
		e.end()
		return nil, err
	}
	c.running.Go(func() {
		<-e.ctx.Done()
		c.mu.Lock()
		delete(call.login.editors, e.id)
		c.mu.Unlock()
		e.inUse.Lock()
		defer e.inUse.Unlock()
		e.session.Close()
	})
	return e, nil
}

// keep lets later requests find an editor. It makes room by ending the one that has been idle longest.
func (c *Console) keep(l *login, e *editor) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(l.editors) >= maxEditorsPerLogin {
		var stalest *editor
		for _, other := range l.editors {
			if other.cancelRun == nil && (stalest == nil || other.used.Before(stalest.used)) {
				stalest = other
			}
		}
		if stalest == nil {
			e.end()
			return sqlerr.New(sqlerr.TooManyConnections, "a login may run at most %d queries at once", maxEditorsPerLogin)
		}
		stalest.end()
		delete(l.editors, stalest.id)
	}
	l.editors[e.id], e.used = e, c.now()
	return nil
}

// A statement that was meant for a session that has ended must not run in a new one, outside its transaction or schema.
var errEditorEnded = sqlerr.New(connectionDoesNotExist, "this tab's SQL session has ended, so nothing was run").
	WithHint("Its settings and temporary tables are gone, and any open transaction was rolled back. Run again to start a new session.")

func (c *Console) findEditor(l *login, id string) (*editor, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := l.editors[id]; e != nil && (e.cancelRun != nil || !e.isOver(c.now())) {
		return e, nil
	}
	return nil, errEditorEnded
}

// use lends an editor's session to work, whose context ends with the request, the editor, or a cancel.
func (c *Console) use(ctx context.Context, e *editor, work func(context.Context)) error {
	if !e.inUse.TryLock() {
		return sqlerr.New(objectInUse, "this tab's SQL session is still running a statement")
	}
	defer e.inUse.Unlock()
	if e.ctx.Err() != nil {
		return errEditorEnded
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	c.noteRun(e, cancel)
	defer c.noteRun(e, nil)
	work(ctx)
	return nil
}

func (c *Console) noteRun(e *editor, cancel context.CancelFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.cancelRun, e.used, e.idleLimit = cancel, c.now(), e.session.IdleLimit()
}

// cancel stops an editor's run, whose own answer then says how far it got.
func (c *Console) cancel(call *call) error {
	given, err := readJSON[struct{ Session string }](call.request)
	if err != nil {
		return err
	}
	c.mu.Lock()
	if e := call.login.editors[given.Session]; e != nil && e.cancelRun != nil {
		e.cancelRun()
	}
	c.mu.Unlock()
	writeJSON(call.response, http.StatusOK, struct{}{})
	return nil
}
