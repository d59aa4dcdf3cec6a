package engine

import (
	"strings"

	"skep/internal/audit"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

// auditChange records a statement that set out to write.
func (s *Session) auditChange(parsed parser.Parsed, err error) {
	entry := audit.Entry{Event: audit.Statement, Outcome: audit.OK, Statement: redacted(parsed.Statement, parsed.Text)}
	switch {
	case sqlerr.HasCode(err, sqlerr.InsufficientPrivilege):
		entry.Outcome, entry.Code = audit.Denied, sqlerr.InsufficientPrivilege
	case err != nil:
		entry.Outcome, entry.Code = audit.Failed, sqlerr.From(err).Code
	case s.txn != nil:
		entry.Outcome, s.txn.audited = audit.Pending, true
	}
	s.record(entry)
}

// auditRefusal records any other statement, if it failed for lack of a privilege.
func (s *Session) auditRefusal(parsed parser.Parsed, err error) {
	if err != nil && parsed.Statement != nil && sqlerr.HasCode(err, sqlerr.InsufficientPrivilege) {
		s.auditChange(parsed, err)
	}
}

// auditEnd says what became of the transaction's pending statements.
func (s *Session) auditEnd(outcome audit.Outcome) {
	if s.txn.audited {
		s.record(audit.Entry{Event: audit.Transaction, Outcome: outcome})
	}
}

func (s *Session) record(entry audit.Entry) {
	entry.User, entry.Session = s.client.Principal.Name, s.client.ID
	s.engine.config.Audit.Record(entry)
}

// redacted is a statement's text, unless that may hold a password.
func redacted(statement ast.Statement, text string) string {
	switch statement := statement.(type) {
	case *ast.Prepare:
		return redacted(statement.Statement, text)
	case *ast.Explain:
		return redacted(statement.Statement, text)
	case *ast.DefineRole:
		return statement.Redacted()
	case *ast.DefineSchedule:
		// A webhook's address is often its password.
		for i := 0; statement.Alert != nil && i < len(statement.Alert.Webhooks); i++ {
			text = strings.ReplaceAll(text, statement.Alert.Webhooks[i], "...")
		}
	}
	return text
}
