// Package rig starts a server for the scheduler's tests, with a clock that they move, and mock servers on loopback.
package rig

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/tidwall/gjson"

	"skep/internal/auth"
	"skep/internal/datadir"
	"skep/internal/journal"
	"skep/internal/rpc"
	"skep/internal/vfs"
	"skep/server"
)

// Password is every user's.
const Password = "secret"

// Rig is a running server.
type Rig struct {
	*server.Server
	// Conn is the administrator's.
	*Conn
	Config server.Config
	Clock  *vfs.SkewedClock
	// Options are those of the connections to come.
	Options string
}

// Start starts a server whose clock reads the given time in UTC.
func Start(t *testing.T, now string, adjust ...func(*server.Config)) *Rig {
	r := &Rig{Config: server.Embedded(t.TempDir()), Clock: &vfs.SkewedClock{}, Options: "dialect=postgres"}
	r.Config.Password, r.Config.Clock = Password, r.Clock
	r.Config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	for _, change := range adjust {
		change(&r.Config)
	}
	r.SetClock(now)
	t.Cleanup(func() { r.Close() })
	r.Restart(t)
	return r
}

// Restart stops the server, if it runs, and starts it.
func (r *Rig) Restart(t *testing.T) {
	if r.Server != nil {
		r.Close()
	}
	started, err := server.Start(t.Context(), r.Config)
	if err != nil {
		t.Fatal(err)
	}
	r.Server = started
	r.Conn = r.As(t, auth.Administrator)
}

// SetClock moves the clock to a time in UTC.
func (r *Rig) SetClock(now string) {
	to, err := time.Parse(time.DateTime, now)
	if err != nil {
		panic(err)
	}
	r.Clock.Step(to.Sub(r.Clock.Now()))
}

// Conn is a user's connection.
type Conn struct {
	t         *testing.T
	pg        *pgconn.PgConn
	User, URL string
	Notices   []string
}

// As logs in.
func (r *Rig) As(t *testing.T, user string) *Conn {
	c := &Conn{t: t, User: user, URL: "http://" + r.HTTP.String()}
	config, err := pgconn.ParseConfig(fmt.Sprintf("postgres://%s:%s@%s/skep?sslmode=disable&%s", user, Password, r.PG, r.Options))
	if err == nil {
		config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { c.Notices = append(c.Notices, notice.Message) }
		c.pg, err = pgconn.ConnectConfig(t.Context(), config)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.pg.Close(context.Background()) })
	return c
}

// Try returns a script's last result, with "|" between values and a line a row.
func (c *Conn) Try(script string) (string, error) {
	results, err := c.pg.Exec(c.t.Context(), script).ReadAll()
	if err != nil {
		return "", err
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, string(cell))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "\n"), nil
}

// Run is Try for what must succeed.
func (c *Conn) Run(script string) string {
	c.t.Helper()
	rows, err := c.Try(script)
	if err != nil {
		c.t.Fatalf("%s: %v", script, err)
	}
	return rows
}

// Expect checks a script's rows.
func (c *Conn) Expect(script string, rows ...string) {
	c.t.Helper()
	if got, want := c.Run(script), strings.Join(rows, "\n"); got != want {
		c.t.Fatalf("%s\ngot:\n%s\nwant:\n%s", script, got, want)
	}
}

// Await waits until a query gives the rows.
func (c *Conn) Await(query string, rows ...string) {
	c.t.Helper()
	if !Eventually(func() bool { return c.Run(query) == strings.Join(rows, "\n") }) {
		c.Expect(query, rows...)
	}
}

// Refuse checks that a script fails with a message that holds the words.
func (c *Conn) Refuse(script, words string) {
	c.t.Helper()
	if _, err := c.Try(script); err == nil || !strings.Contains(err.Error(), words) {
		c.t.Errorf("%s: got the error %v, want %q", script, err, words)
	}
}

// Eventually reports whether a condition came to hold.
func Eventually(holds func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

// Request makes an HTTP request as the user, and returns the response and its body.
func (c *Conn) Request(method, path, body string) (*http.Response, string) {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	request.SetBasicAuth(c.User, Password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	return response, string(text)
}

// Put writes a file of the DFS.
func (c *Conn) Put(path, content string) {
	c.t.Helper()
	if response, body := c.Request(http.MethodPut, "/webhdfs/v1"+path+"?op=CREATE&overwrite=true", content); response.StatusCode != http.StatusCreated {
		c.t.Fatalf("cannot write %s: %s", path, body)
	}
}

// Cat reads a file of the DFS, and reports whether it could.
func (c *Conn) Cat(path string) (string, bool) {
	c.t.Helper()
	response, body := c.Request(http.MethodGet, "/webhdfs/v1"+path+"?op=OPEN", "")
	return body, response.StatusCode == http.StatusOK
}

// Inbox collects what a mock server receives.
type Inbox struct {
	// URL is where the server listens.
	URL string

	mu       sync.Mutex
	messages []string
}

func (i *Inbox) add(message string) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.messages = append(i.messages, message)
	return len(i.messages)
}

// Await waits for a message that holds all the words, and returns how many do.
func (i *Inbox) Await(t *testing.T, words ...string) (count int) {
	t.Helper()
	var all []string
	if !Eventually(func() bool {
		i.mu.Lock()
		defer i.mu.Unlock()
		all, count = i.messages, 0
	messages:
		for _, message := range all {
			for _, word := range words {
				if !strings.Contains(message, word) {
					continue messages
				}
			}
			count++
		}
		return count > 0
	}) {
		t.Fatalf("no message holds %q:\n%s", words, strings.Join(all, "\n--\n"))
	}
	return count
}

// Webhook starts an HTTP server that refuses its first requests.
func Webhook(t *testing.T, refusals int) *Inbox {
	inbox := &Inbox{}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if inbox.add(r.Method+" "+r.RequestURI+" "+string(body)) <= refusals {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(web.Close)
	inbox.URL = web.URL
	return inbox
}

// Mail starts an SMTP server. Each message starts with its recipients.
func Mail(t *testing.T) *Inbox {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	inbox := &Inbox{URL: "smtp://" + listener.Addr().String()}
	mailer := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{inbox: inbox}, nil }))
	go func() { _ = mailer.Serve(listener) }()
	t.Cleanup(func() { mailer.Close() })
	return inbox
}

type mailSession struct {
	inbox *Inbox
	to    string
}

func (s *mailSession) Reset()                             { s.to = "" }
func (*mailSession) Logout() error                        { return nil }
func (*mailSession) Mail(string, *smtp.MailOptions) error { return nil }

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.to = cmp.Or(s.to, "RCPT") + " " + to
	return nil
}

func (s *mailSession) Data(data io.Reader) error {
	text, err := io.ReadAll(data)
	// Long lines are folded, in headers and in quoted-printable text.
	s.inbox.add(s.to + "\n" + strings.NewReplacer("=\r\n", "", "\r\n ", " ").Replace(string(text)))
	return err
}

// CatAll reads the files of a folder.
func (c *Conn) CatAll(folder string) (text string) {
	c.t.Helper()
	_, listing := c.Request(http.MethodGet, "/webhdfs/v1"+folder+"?op=LISTSTATUS", "")
	for _, name := range gjson.Get(listing, "FileStatuses.FileStatus.#.pathSuffix").Array() {
		content, _ := c.Cat(folder + "/" + name.String())
		text += content
	}
	return text
}

// Write stops the server, and sets a key of its journal.
func (r *Rig) Write(t *testing.T, key string) {
	r.Close()
	dir, err := datadir.Open(r.Config.Data)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	j, err := journal.Open(t.Context(), journal.Config{Dir: dir, Node: rpc.Isolated(), Logger: r.Config.Logger})
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	if _, err := j.Commit(t.Context(), journal.Batch{Writes: []journal.Write{{Key: key, Value: []byte("set")}}}); err != nil {
		t.Fatal(err)
	}
}
