package parser

import (
	"strings"
	"time"

	"skep/sql/ast"
	"skep/sql/sqlerr"
)

const (
	oneDay          = 24 * time.Hour
	longestDuration = 3660 * oneDay
)

var durationUnits = map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": oneDay, "week": 7 * oneDay}

func (p *parser) assert(at ast.At) ast.Statement {
	first := p.index
	assert := &ast.Assert{At: at, Condition: p.expr()}
	if assert.Message = p.textFrom(first); p.acceptAny("as", ",") != "" {
		assert.Message = p.singleString()
	}
	return assert
}

func (p *parser) createSchedule(at ast.At, replace bool) ast.Statement {
	define := &ast.DefineSchedule{At: at, Create: true, Replace: replace, IfNotExists: p.ifNotExists(), Name: p.name()}
	switch p.scheduleClauses(&define.ScheduleClauses); {
	case define.Timing == nil:
		p.expected("CRON or EVERY")
	case define.Body == nil:
		p.expected("a clause, or AS and the statement to run")
	}
	return define
}

func (p *parser) alterSchedule(at ast.At) ast.Statement {
	control := &ast.ControlRuns{At: at, Name: p.name()}
	switch {
	case p.accept("execute"):
	case p.accept("rerun"):
		control.Action, control.Time, control.Force = ast.RerunRun, p.dateOrTime(), p.accept("force")
	case p.accept("cancel", "backfill"):
		control.Action = ast.CancelBackfill
	case p.accept("cancel"):
		if control.Action = ast.CancelRuns; !p.atEnd() {
			control.Time = p.dateOrTime()
		}
	default:
		define := &ast.DefineSchedule{At: at, Name: control.Name}
		if p.scheduleClauses(&define.ScheduleClauses); define.ScheduleClauses == (ast.ScheduleClauses{}) {
			p.expected("a clause, SUSPEND, RESUME, EXECUTE, RERUN or CANCEL")
		}
		return define
	}
	return control
}

// dateOrTime reads a date or a time, which the scheduler interprets.
func (p *parser) dateOrTime() string {
	p.acceptAny("date", "timestamp")
	at, text := p.here(), p.singleString()
	if text == "" {
		p.invalid(at, "a date or a time cannot be empty")
	}
	return text
}

func setClause[T any](p *parser, at ast.At, clause **T, value T) {
	if *clause != nil {
		p.invalid(at, "this clause is given twice")
	}
	*clause = &value
}

func (p *parser) scheduleClauses(c *ast.ScheduleClauses) {
	for at := p.here(); ; at = p.here() {
		switch {
		case p.at("cron"), p.at("every"):
			setClause(p, at, &c.Timing, p.timing())
		case p.accept("time", "zone"), p.accept("at", "time", "zone"), p.accept("in", "time", "zone"), p.accept("timezone"):
			setClause(p, at, &c.Zone, p.singleString())
		case p.accept("starts"):
			setClause(p, at, &c.Starts, p.dateOrTime())
		case p.accept("ends"):
			setClause(p, at, &c.Ends, p.dateOrTime())
		case p.accept("wait", "for"):
			setClause(p, at, &c.Wait, p.wait())
		case p.accept("retry"):
			setClause(p, at, &c.Retry, p.retry())
		case p.accept("deadline"):
			setClause(p, at, &c.Deadline, ast.Deadline{After: p.duration(1), Fail: p.accept("then", "fail")})
		case p.accept("concurrency"):
			setClause(p, at, &c.Concurrency, p.integer("the concurrency", 1, 100))
		case p.accept("catchup"):
			setClause(p, at, &c.CatchUp, true)
		case p.accept("alert"):
			setClause(p, at, &c.Alert, p.alert())
		case p.accept("executed", "as"):
			setClause(p, at, &c.Owner, p.nameOrString())
		case p.acceptAny("suspend", "suspended", "disable", "disabled") != "":
			setClause(p, at, &c.Switch, ast.Suspend)
		case p.acceptAny("enable", "enabled") != "":
			setClause(p, at, &c.Switch, ast.Enable)
		case p.accept("resume"):
			setClause(p, at, &c.Switch, ast.Resume)
		case p.accept("no"):
			p.removedClause(at, c)
		case p.accept("defined", "as"), p.accept("as"):
			c.Body = new(p.scheduleBody())
			return
		default:
			return
		}
	}
}

func (p *parser) removedClause(at ast.At, c *ast.ScheduleClauses) {
	switch p.expectAny("wait", "retry", "deadline", "alert", "ends", "catchup") {
	case "catchup":
		setClause(p, at, &c.CatchUp, false)
	case "wait":
		setClause(p, at, &c.Wait, ast.Wait{})
	case "retry":
		setClause(p, at, &c.Retry, ast.Retry{})
	case "deadline":
		setClause(p, at, &c.Deadline, ast.Deadline{})
	case "alert":
		setClause(p, at, &c.Alert, ast.Alert{})
	case "ends":
		setClause(p, at, &c.Ends, "")
	}
}

func (p *parser) nameOrString() string {
	if p.atString() {
		return p.singleString()
	}
	return p.name()
}

func (p *parser) scheduleBody() string {
	if p.atString() {
		return p.singleString()
	}
	if p.atEnd() {
		p.expected("a statement, or a script between $$ and $$")
	}
	first := p.index
	p.skipRest()
	return p.textFrom(first)
}

func (p *parser) timing() (timing ast.Timing) {
	first := p.index
	if p.accept("cron") {
		timing.Cron = p.singleString()
	} else {
		p.expect("every")
		p.period(&timing)
		if !p.at("at", "time") && p.accept("at") || p.accept("offset", "by") {
			timing.Offset = p.dateOrTime()
		}
	}
	timing.Text = p.textFrom(first)
	return timing
}

func (p *parser) period(timing *ast.Timing) {
	count := 1
	if p.peek(0).kind == numberToken {
		count = p.integer("the period", 1, 1_000_000)
	}
	if p.acceptAny("month", "months") != "" {
		if timing.Months = count; count > 120 {
			p.fail(durationTooLong())
		}
		return
	}
	timing.Weekly = p.at("week") || p.at("weeks")
	timing.Period = p.timesUnit(count)
}

func (p *parser) duration(least int) time.Duration {
	return p.timesUnit(p.integer("the length of time", least, 1_000_000))
}

func durationTooLong() *sqlerr.Error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "a length of time may be at most ten years")
}

func (p *parser) timesUnit(count int) time.Duration {
	unit := durationUnits[strings.TrimSuffix(p.peek(0).text, "s")]
	switch {
	case unit == 0 || p.peek(0).kind != wordToken:
		p.expected("SECONDS, MINUTES, HOURS, DAYS or WEEKS")
	case time.Duration(count) > longestDuration/unit:
		p.fail(durationTooLong())
	}
	p.take()
	return time.Duration(count) * unit
}

func (p *parser) wait() ast.Wait {
	wait := ast.Wait{Inputs: []ast.Input{p.input()}}
	for p.acceptAny(",", "and") != "" || p.accept("wait", "for") {
		wait.Inputs = append(wait.Inputs, p.input())
	}
	if p.accept("timeout") {
		if wait.Timeout = new(p.duration(0)); p.accept("then") {
			wait.Skip = p.expectAny("skip", "fail") == "skip"
		}
	}
	return wait
}

func (p *parser) input() ast.Input {
	switch {
	case p.accept("file"):
		at, path := p.here(), p.singleString()
		if path == "" {
			p.invalid(at, "the path is empty")
		}
		return ast.Input{File: path}
	case p.accept("scheduled", "query"):
		return ast.Input{Schedule: p.name()}
	case !p.accept("partition"):
		p.expected("FILE, PARTITION or SCHEDULED QUERY")
	}
	input := ast.Input{Table: new(p.objectName()), Partition: map[string]string{}}
	parenthesizedList(p, func() bool {
		column := p.name()
		if p.expect("="); p.peek(0).kind == numberToken {
			input.Partition[column] = p.take().text
		} else {
			input.Partition[column] = p.dateOrTime()
		}
		return true
	})
	return input
}

func (p *parser) retry() ast.Retry {
	retry := ast.Retry{Times: p.integer("the number of retries", 0, 100), Pause: time.Minute}
	if p.acceptAny("times", "time"); p.accept("after") {
		retry.Pause = p.duration(0)
	}
	return retry
}

func (p *parser) alert() (alert ast.Alert) {
	for more := true; more; more = p.accept(",") {
		if p.expectAny("email", "webhook") == "email" {
			alert.Emails = append(alert.Emails, p.singleString())
		} else {
			alert.Webhooks = append(alert.Webhooks, p.singleString())
		}
	}
	return alert
}

func (p *parser) backfill(at ast.At) ast.Statement {
	p.accept("scheduled", "query")
	backfill := &ast.Backfill{At: at, Name: p.name()}
	backfill.From, backfill.To = p.dateOrTimeRange()
	for {
		switch {
		case p.accept("only"):
			backfill.Only = true
		case p.accept("missing"):
			backfill.Missing = true
		case p.accept("force"):
			backfill.Force = true
		case p.accept("dry", "run"):
			backfill.DryRun = true
		default:
			return backfill
		}
	}
}

func (p *parser) dateOrTimeRange() (from, to string) {
	if p.expectAny("for", "from") == "for" {
		from = p.dateOrTime()
		return from, from
	}
	from = p.dateOrTime()
	p.expect("to")
	return from, p.dateOrTime()
}

func (p *parser) alterOozieJob(at ast.At) ast.Statement {
	control := &ast.ControlOozieJob{At: at, ID: p.singleString(), Action: p.expectAny("start", "suspend", "resume", "kill", "ignore", "rerun")}
	if control.Action == "rerun" {
		if p.at("for") || p.at("from") {
			control.From, control.To = p.dateOrTimeRange()
		}
		control.FailedOnly, control.NoCleanup = p.accept("failed"), p.accept("no", "cleanup")
	}
	return control
}
