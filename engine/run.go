package engine

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"skep/internal/rpc"

	"skep/sql/parser"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Arguments are the values of a statement's parameters.
type Arguments struct {
	Types  []types.Type
	Values []types.Value
}

// Run runs a script, and passes each statement's result to consume, which must stream it. Outside a transaction block the
// whole script is one transaction.
func (s *Session) Run(ctx context.Context, text string, consume func(*Result) error) (err error) {
	defer func() {
		if err != nil {
			s.Fail()
		}
	}()
	for script := parser.NewScript(text); script.More(); {
		parsed, expanded, err := s.parseNext(script)
		if err != nil {
			return err
		}
		if parsed.Statement == nil {
			continue
		}
		result, err := s.execute(ctx, parsed, Arguments{}, !script.More())
		if err == nil {
			err = consume(result)
		}
		if err != nil && expanded {
			return withoutPosition(err)
		} else if err != nil {
			return err
		}
	}
	return s.Sync(ctx)
}

// parseNext reads a statement, after replacing its variables. Offsets in one that is expanded mean nothing to the client.
func (s *Session) parseNext(script *parser.Script) (parsed parser.Parsed, expanded bool, err error) {
	if s.settings.substitutes() {
		ahead := *script
		if text := ahead.NextText(s.settings.dialect); strings.Contains(text, "${") {
			expansion, err := s.settings.substitute(text)
			if err != nil {
				return parsed, false, err
			}
			if expansion != text {
				*script = ahead
				if parser.NewScript(expansion).More() {
					parsed, err = parser.Statement(expansion, s.settings.dialect)
				}
				return parsed, true, withoutPosition(err)
			}
		}
	}
	parsed, err = script.Next(s.settings.dialect)
	return parsed, false, err
}

func withoutPosition(err error) error {
	if err == nil {
		return nil
	}
	unplaced := *sqlerr.From(err)
	unplaced.Position = 0
	return &unplaced
}

// execute runs a statement. If it is the last before a Sync, an implicit transaction commits with it; and if it is also
// the first, nobody has seen anything of the transaction, which may therefore start again after a conflict.
func (s *Session) execute(ctx context.Context, parsed parser.Parsed, arguments Arguments, last bool) (result *Result, err error) {
	alone := last && (s.txn == nil || !s.txn.used)
	deadline := s.deadline()
	s.noteStatement(redacted(parsed.Statement, parsed.Text))
	err = s.guarded(ctx, deadline, func(ctx context.Context) error {
		for attempt := 1; ; attempt++ {
			x := s.newExecution(parsed, arguments)
			x.alone, s.txn.used = alone, true
			result, err = x.run(ctx, parsed.Statement)
			if err == nil && last && result.Columns == nil {
				err = s.Sync(ctx)
			}
			if !alone || x.irreversible || attempt == MaxAttempts || !sqlerr.HasCode(err, sqlerr.SerializationFailure) {
				return err
			}
			s.rollback()
			if err := pause(ctx, attempt); err != nil {
				return err
			}
		}
	})
	if s.writer != nil {
		s.auditChange(*s.writer, err)
		s.writer = nil
	} else {
		s.auditRefusal(parsed, err)
	}
	if err != nil {
		return nil, err
	}
	if result.session == nil {
		result.session, result.Style = s, s.style()
	}
	result.ctx, result.deadline, result.parsed = ctx, deadline, parsed
	return result, nil
}

// pause waits for a random time that grows with each attempt, so that rival writers draw apart.
func pause(ctx context.Context, attempt int) error {
	return rpc.Pause(ctx, rand.N(min(time.Millisecond<<min(attempt, 12), 2*time.Second)))
}
