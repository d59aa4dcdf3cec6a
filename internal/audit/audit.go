// Package audit keeps the record of who logged in, changed something or was refused, as one JSON object a line.
package audit

import (
	"encoding/json"
	"log/slog"
	"net"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"skep/sql/sqlerr"
)

// FileName is the log's name in the data folder.
const FileName = "audit.log"

const (
	fileMegabytes     = 16
	oldFiles          = 7
	maxStatementBytes = 16 << 10
	maxUserBytes      = 256
)

// Event is what an entry is about.
type Event string

// The events. A Transaction entry ends a transaction in which statements were Pending.
const (
	Login       Event = "login"
	HTTPLogin   Event = "http_login"
	Statement   Event = "statement"
	Transaction Event = "transaction"
)

// Outcome is how an event ended.
type Outcome string

// The outcomes. Pending is a success that has yet to be committed.
const (
	OK         Outcome = "ok"
	Pending    Outcome = "pending"
	RolledBack Outcome = "rolled_back"
	Denied     Outcome = "denied"
	Failed     Outcome = "failed"
)

// Entry is one line. It has an error's code but not its message, which may quote data.
type Entry struct {
	Time      time.Time   `json:"time"`
	Event     Event       `json:"event"`
	User      string      `json:"user"`
	Outcome   Outcome     `json:"outcome"`
	Session   uint32      `json:"session,omitempty"`
	From      string      `json:"from,omitempty"`
	Code      sqlerr.Code `json:"sqlstate,omitempty"`
	Statement string      `json:"statement,omitempty"`
	Truncated bool        `json:"truncated,omitempty"`
}

// Log is safe for concurrent use. A nil Log records nothing.
type Log struct {
	file   *lumberjack.Logger
	logger *slog.Logger

	mu sync.Mutex
	// recent holds the HTTP logins that have been recorded since the start of minute.
	recent map[visitor]bool
	minute time.Time
}

type visitor struct{ user, host string }

// Open appends to a file, which it makes with mode 0600. Entries that cannot be written are reported to logger.
func Open(path string, logger *slog.Logger) (*Log, error) {
	file := &lumberjack.Logger{Filename: path, MaxSize: fileMegabytes, MaxBackups: oldFiles}
	// The file opens at the first write, and a server that cannot keep the log should not start.
	if _, err := file.Write(nil); err != nil {
		return nil, err
	}
	return &Log{file: file, logger: logger, recent: map[visitor]bool{}}, nil
}

// Close closes the file.
func (l *Log) Close() error { return l.file.Close() }

// Record stamps an entry with the time and writes it.
func (l *Log) Record(entry Entry) {
	if l == nil {
		return
	}
	entry.Time = time.Now().UTC()
	if entry.Event == HTTPLogin && entry.Outcome == OK && l.repeats(entry) {
		return
	}
	entry.Truncated = len(entry.Statement) > maxStatementBytes || len(entry.User) > maxUserBytes
	entry.Statement = entry.Statement[:min(len(entry.Statement), maxStatementBytes)]
	entry.User = entry.User[:min(len(entry.User), maxUserBytes)]
	encoder := json.NewEncoder(l.file)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(entry); err != nil {
		l.logger.Error("the audit log lost an entry", "event", entry.Event, "user", entry.User, "error", err)
	}
}

// repeats thins out HTTP logins: every request is one, and a large copy would push all else out of the log.
func (l *Log) repeats(login Entry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if login.Time.Sub(l.minute) >= time.Minute {
		clear(l.recent)
		l.minute = login.Time
	}
	who := visitor{login.User, login.From}
	if host, _, err := net.SplitHostPort(login.From); err == nil {
		who.host = host
	}
	seen := l.recent[who]
	l.recent[who] = true
	return seen
}
