package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/internal/audit"
)

func TestLoginsAreAudited(t *testing.T) {
	config := Embedded(t.TempDir())
	config.Password = "secret-right"
	s, err := Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for _, password := range []string{"secret-wrong", config.Password, config.Password} {
		if conn, err := pgconn.Connect(t.Context(), fmt.Sprintf("postgres://skep:%s@%s/skep?sslmode=disable", password, s.PG)); err == nil {
			conn.Close(t.Context())
		}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprintf("http://%s/webhdfs/v1/?op=LISTSTATUS", s.HTTP), nil)
		if err != nil {
			t.Fatal(err)
		}
		request.SetBasicAuth("skep", password)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
	text, err := os.ReadFile(s.dir.Path(audit.FileName))
	if err != nil || strings.Contains(string(text), "secret") {
		t.Fatalf("%s: %v", text, err)
	}
	var got []string
	for line := range strings.Lines(string(text)) {
		var entry audit.Entry
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.User != "skep" || entry.From == "" {
			t.Errorf("%s: %v", line, err)
		}
		got = append(got, fmt.Sprint(entry.Event, " ", entry.Outcome))
	}
	if want := []string{"login failed", "http_login failed", "login ok", "http_login ok", "login ok"}; !slices.Equal(got, want) {
		t.Errorf("logged %q, not %q", got, want)
	}
}
