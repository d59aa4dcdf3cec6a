package console_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"skep/internal/vfs"
	"skep/server"
)

type site struct {
	url   string
	clock *vfs.SkewedClock
}

func start(t *testing.T) (site, *client) {
	config, clock := server.Embedded(t.TempDir()), &vfs.SkewedClock{}
	config.Password, config.Clock = "secret", clock
	running, err := server.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { running.Close() })
	s := site{running.ConsoleURL(), clock}
	return s, s.logIn(t, "skep")
}

type client struct {
	t       *testing.T
	url     string
	http    *http.Client
	header  http.Header
	session string
}

func (s site) logIn(t *testing.T, user string) *client {
	jar, _ := cookiejar.New(nil)
	c := &client{t: t, url: s.url, http: &http.Client{Jar: jar}, header: http.Header{}}
	_, _, body := c.post("login", `{"user": "`+user+`", "password": "secret"}`)
	c.header.Set("X-Skep-Token", gjson.Get(body, "token").Str)
	return c
}

func (c *client) post(name, body string) (status int, _ http.Header, answer string) {
	request, _ := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.url+"api/"+name, strings.NewReader(body))
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(text)
}

func (c *client) expectStatus(name, body string, want int) {
	c.t.Helper()
	if got, _, answer := c.post(name, body); got != want {
		c.t.Errorf("%s %.80s gives %d, not %d: %s", name, body, got, want, answer)
	}
}

// run runs SQL in the client's session, with a limit of three rows, and wants pieces of text in the answer.
func (c *client) run(sql string, wanted ...string) {
	c.t.Helper()
	text, _ := json.Marshal(sql)
	_, _, answer := c.post("run", `{"keep": true, "limit": 3, "session": "`+c.session+`", "sql": `+string(text)+`}`)
	c.session = gjson.Get(answer, "session").Str
	if wanted == nil && strings.Contains(answer, `"code"`) {
		c.t.Errorf("%s: %s", sql, answer)
	}
	for _, want := range wanted {
		if !strings.Contains(answer, want) {
			c.t.Errorf("%s: no %s in %s", sql, want, answer)
		}
	}
}

func (c *client) expectRead(request, path, want string) {
	c.t.Helper()
	if _, _, answer := c.post("read", request); gjson.Get(answer, path).Raw != want {
		c.t.Errorf("%s: %s is not %s in %s", request, path, want, answer)
	}
}

func TestRequestsNeedTheCookieAndTheTokenFromThisSite(t *testing.T) {
	_, c := start(t)
	_, header, _ := c.post("login", `{"user": "skep", "password": "wrong"}`)
	if header.Get("Set-Cookie") != "" || !strings.Contains(header.Get("Content-Security-Policy"), "script-src 'self';") {
		t.Errorf("a failed login has the headers %v", header)
	}
	c.expectStatus("user", "", http.StatusOK)
	for _, name := range []string{"user", "run", "cancel", "read", "list", "file", "logout"} {
		(&client{t: t, url: c.url, http: c.http, header: http.Header{}}).expectStatus(name, "{}", http.StatusUnauthorized)
		(&client{t: t, url: c.url, http: &http.Client{}, header: c.header}).expectStatus(name, "{}", http.StatusUnauthorized)
	}
	for _, body := range []string{"{", `{"limit": -1}`, `{"dialect": "hive; SELECT 1"}`, `{"sql": "` + strings.Repeat(" ", 16<<20) + `"}`} {
		c.expectStatus("run", body, http.StatusBadRequest)
	}
	for _, from := range []string{"cross-site", "same-site"} {
		c.header.Set("Sec-Fetch-Site", from)
		c.expectStatus("run", `{"sql": "SELECT 1"}`, http.StatusForbidden)
		c.expectStatus("login", `{"user": "skep", "password": "secret"}`, http.StatusForbidden)
	}
	c.header.Del("Sec-Fetch-Site")
	_, header, _ = c.post("login", `{"user": "skep", "password": "secret"}`)
	if cookie := header.Get("Set-Cookie"); !strings.Contains(cookie, "HttpOnly") || !strings.Contains(cookie, "SameSite=Strict") {
		t.Errorf("the cookie is %s", cookie)
	}
}

func TestLoginsEnd(t *testing.T) {
	s, admin := start(t)
	admin.run("CREATE USER ann PASSWORD 'secret'")
	for _, change := range []string{"ALTER USER ann PASSWORD 'secret'", "DROP USER ann; CREATE USER ann PASSWORD 'secret'", "ALTER USER ann NOLOGIN"} {
		ann := s.logIn(t, "ann")
		ann.expectStatus("user", "", http.StatusOK)
		admin.run(change)
		ann.expectStatus("user", "", http.StatusUnauthorized)
	}
	idle := s.logIn(t, "skep")
	for range 11 {
		s.clock.Step(65 * time.Minute)
		admin.expectStatus("user", "", http.StatusOK)
	}
	idle.expectStatus("user", "", http.StatusUnauthorized)
	s.clock.Step(65 * time.Minute)
	admin.expectStatus("user", "", http.StatusUnauthorized)
}

func TestATabKeepsItsSession(t *testing.T) {
	s, c := start(t)
	other := s.logIn(t, "skep")
	c.run("CREATE TABLE t (n int)")
	c.run("BEGIN; INSERT INTO t VALUES (1), (2), (3)", `"transaction":"T"`)
	c.run("INSERT INTO t VALUES (4)", `"tag":"INSERT 0 1"`)
	c.run("SELECT n FROM t ORDER BY n", `"truncated":true`, `"transaction":"T"`)
	other.run("SELECT count(*) FROM t", `[["0"]]`)
	c.run("COMMIT", `"transaction":"I"`)
	other.run("SELECT sum(n), NULL, 9007199254740993, true FROM t", `[["10",null,"9007199254740993","true"]]`)
	c.run("INSERT INTO t VALUES (5); SELECT '😀', nope", `"offset":39`)

	other.session = c.session
	other.run("DROP TABLE t", "08003")
	c.run("SET idle_in_transaction_session_timeout = '1min'; BEGIN; DELETE FROM t")
	s.clock.Step(2 * time.Minute)
	c.run("INSERT INTO t VALUES (6)", "08003")
	c.run("SELECT sum(n) FROM t", `[["10"]]`)
}

func TestSystemTablesAreReadWithoutJobs(t *testing.T) {
	s, c := start(t)
	c.run(`CREATE TABLE t (n int, secret text) PARTITIONED BY (k text); CREATE TABLE hidden (n int); CREATE USER ann PASSWORD 'secret';
		INSERT INTO t VALUES (1, 'x', 'a'), (2, 'y', 'a'), (3, 'z', 'b'); GRANT SELECT (n) ON t TO ann`)
	c.expectRead(`{"table": "tables", "where": {"table_name": ["t"]}}`, "rows.#.[1,7,9]", `[["t","2","3"]]`)
	c.expectRead(`{"table": "partitions", "newest": "rows", "offset": 1, "limit": 5}`, "rows.#.[2,4]", `[["k=b","1"]]`)
	c.expectRead(`{"table": "tables", "search": "public.HIDD"}`, "total", "1")
	c.expectRead(`{"table": "workers"}`, "rows.#.3", `["live"]`)
	c.expectRead(`{"table": "jobs"}`, "total", "1")
	c.expectRead(`{"table": "nope"}`, "code", `"42P01"`)
	c.expectRead(`{"table": "jobs", "newest": "nope"}`, "code", `"42703"`)
	c.run("SELECT role, r.live_workers, lost_blocks FROM sys.masters, sys.racks r, sys.capacity", `[["leader","1","0"]]`)
	c.run("SELECT sum(p.bytes) = max(t.bytes), sum(p.rows) FROM sys.partitions p JOIN sys.tables t USING (schema_name, table_name)", `[["true","3"]]`)

	ann := s.logIn(t, "ann")
	ann.expectRead(`{"table": "columns"}`, "rows.#.[3,7]", `[["n","true"],["secret","false"],["k","false"]]`)
	for _, table := range []string{"partitions", "jobs", "masters", "workers", "racks"} {
		ann.expectRead(`{"table": "`+table+`"}`, "total", "0")
	}
}

func TestFilesKeepTheirPermissions(t *testing.T) {
	s, c := start(t)
	c.run("CREATE TABLE t (html text) STORED AS TEXTFILE; INSERT INTO t VALUES ('<script>'); CREATE USER ann PASSWORD 'secret'")
	_, _, listing := c.post("list", `{"path": "/user/hive/warehouse/t"}`)
	form := url.Values{"path": {"/user/hive/warehouse/t/" + gjson.Get(listing, "DirectoryListing.partialListing.FileStatuses.FileStatus.0.pathSuffix").Str}}
	ann := s.logIn(t, "ann")
	for _, who := range []*client{c, ann} {
		who.header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if _, header, content := c.post("file", form.Encode()); content != "<script>\n" || !strings.HasPrefix(header.Get("Content-Disposition"), "attachment") {
		t.Errorf("the file is %q, with the headers %v", content, header)
	}
	ann.expectStatus("file", form.Encode(), http.StatusForbidden)
}

func TestOneMoreLoginOrSessionEndsTheStalest(t *testing.T) {
	s, first := start(t)
	first.expectStatus("run", `{"sql": "SELECT 1", "limit": 1000001}`, http.StatusBadRequest)
	var sessions []string
	for range 17 {
		first.session = ""
		first.run("SELECT 1")
		sessions = append(sessions, first.session)
	}
	first.session = sessions[1]
	first.run("SELECT 1")
	first.session = sessions[0]
	first.run("SELECT 1", "08003")

	second := s.logIn(t, "skep")
	for range 31 {
		s.logIn(t, "skep")
	}
	second.expectStatus("user", "", http.StatusOK)
	first.expectStatus("user", "", http.StatusUnauthorized)
}
