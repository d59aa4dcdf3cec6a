package console

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"
	"unicode/utf16"

	"skep/engine"
	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

const (
	defaultRowLimit = 100_000
	maxRowLimit     = 1_000_000
	// maxResultBytes bounds the values of one result, which a browser must hold.
	maxResultBytes = 256 << 20
)

type runRequest struct {
	SQL string
	// Session names the tab's editor. If it is empty one is made, and is kept for later runs if Keep is set.
	Session string
	Keep    bool
	// Dialect, if given, is set before the run.
	Dialect string
	Limit   int64
}

// event is one line of a run's answer.
type event struct {
	Session string      `json:"session,omitempty"`
	Job     string      `json:"job,omitempty"`
	Columns []column    `json:"columns,omitempty"`
	Rows    [][]*string `json:"rows,omitempty"`
	// Tag ends a statement. Truncated says that it had more rows than were sent.
	Tag       string        `json:"tag,omitempty"`
	Truncated bool          `json:"truncated,omitempty"`
	Notice    *failure      `json:"notice,omitempty"`
	Error     *failure      `json:"error,omitempty"`
	End       *sessionState `json:"end,omitempty"`
}

type sessionState struct {
	// Transaction is I, T or E, as on the wire.
	Transaction string `json:"transaction"`
	Dialect     string `json:"dialect"`
	SearchPath  string `json:"searchPath"`
}

type column struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Numeric bool   `json:"numeric"`
}

func describeColumns(fields []types.Field) []column {
	columns := make([]column, len(fields))
	for i, field := range fields {
		columns[i] = column{Name: field.Name, Type: field.Type.String(), Numeric: field.Type.IsNumeric()}
	}
	return columns
}

// eventStream writes lines of JSON. A client that has gone ends the request's context, so errors are of no interest.
type eventStream struct {
	mu       sync.Mutex
	response http.ResponseWriter
}

func (s *eventStream) send(message event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = json.NewEncoder(s.response).Encode(message)
	_ = http.NewResponseController(s.response).Flush()
}

func (c *Console) editorFor(call *call, given runRequest) (*editor, error) {
	if given.Session != "" {
		return c.findEditor(call.login, given.Session)
	}
	if !given.Keep {
		// The pages write these statements, and quote names and values for this dialect.
		return c.newEditor(call, map[string]string{"dialect": "postgres", "hive.variable.substitute": "false"})
	}
	e, err := c.newEditor(call, map[string]string{})
	if err != nil {
		return nil, err
	}
	return e, c.keep(call.login, e)
}

// run runs a script as one message on the wire is run: outside a transaction block, all of it commits or none.
func (c *Console) run(call *call) error {
	given, err := readJSON[runRequest](call.request)
	if err != nil {
		return err
	}
	if given.Limit = cmp.Or(given.Limit, defaultRowLimit); given.Limit < 0 || given.Limit > maxRowLimit {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the console shows 1 to %d rows of a result", maxRowLimit)
	}
	if given.Dialect != "" && given.Dialect != "hive" && given.Dialect != "postgres" {
		return sqlerr.New(sqlerr.ProtocolViolation, "the dialect is hive or postgres, not %q", given.Dialect)
	}
	e, err := c.editorFor(call, given)
	if err != nil {
		return err
	}
	if given.Session == "" && !given.Keep {
		defer e.end()
	}
	return c.use(call.ctx, e, func(ctx context.Context) {
		call.response.Header().Set("Content-Type", "application/x-ndjson")
		// A client that has stopped reading must not hold up a logout or the server's end.
		defer context.AfterFunc(call.login.ctx, func() { _ = http.NewResponseController(call.response).SetWriteDeadline(time.Now()) })()
		e.output.Store(&eventStream{response: call.response})
		defer e.output.Store(nil)
		e.send(event{Session: e.id})
		if err := e.runScript(ctx, given); err != nil {
			if sqlerr.HasCode(err, sqlerr.InternalError) {
				c.config.Logger.Error("a statement failed", "error", err)
			}
			e.send(event{Error: placedFailure(err, given.SQL)})
		}
		e.send(event{End: &sessionState{string(rune(e.session.State())), e.session.Setting("dialect"), e.session.Setting("search_path")}})
	})
}

func (e *editor) runScript(ctx context.Context, given runRequest) error {
	if given.Dialect != "" && given.Dialect != e.session.Setting("dialect") && e.session.State() != engine.Failed {
		if err := e.session.Run(ctx, "SET dialect = "+given.Dialect, func(*engine.Result) error { return nil }); err != nil {
			return err
		}
	}
	return e.session.Run(ctx, given.SQL, func(result *engine.Result) error {
		if result.Columns == nil {
			e.send(event{Tag: result.Tag()})
			return nil
		}
		return e.sendResult(ctx, result, given.Limit)
	})
}

// sendResult reads through a cursor, so that stopping at the limit does not fail the transaction.
func (e *editor) sendResult(ctx context.Context, result *engine.Result, limit int64) error {
	e.send(event{Columns: describeColumns(result.Columns)})
	formats := make([]convert.Formatter, len(result.Columns))
	for i, field := range result.Columns {
		style := result.Style
		style.Hive = style.Hive || field.Type.Kind == types.KindBoolean // true reads better than t
		formats[i] = style.Formatter(field.Type)
	}
	cursor := result.Open()
	defer cursor.Close()
	var sent, size int64
	var buffer []byte
	piece := cursor.Fetch(ctx, limit+1, result.Command)
	err := piece.Stream(func(batch *vector.Batch) error {
		var rows [][]*string
		for row := 0; row < batch.Len && sent < limit && size < maxResultBytes; row++ {
			values := make([]*string, len(formats))
			for i, format := range formats {
				if !batch.Columns[i].IsNull(row) {
					buffer = format(buffer[:0], batch.Columns[i], row)
					values[i], size = new(string(buffer)), size+int64(len(buffer))
				}
			}
			rows, sent, size = append(rows, values), sent+1, size+int64(len(values)*len(`"",`))
		}
		if rows != nil {
			e.send(event{Rows: rows})
		}
		return nil
	})
	if err == nil {
		e.send(event{Tag: piece.Tag(), Truncated: piece.Rows > sent})
	}
	return err
}

func placedFailure(err error, sql string) *failure {
	described := failureOf(err)
	if position := sqlerr.From(err).Position; position > 0 {
		described.Offset = new(len(utf16.Encode([]rune(sql[:min(position-1, len(sql))]))))
	}
	return described
}
