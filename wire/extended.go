package wire

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"skep/engine"
	"skep/sql/pgtypes"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// portal is a statement with its arguments. It starts when it is first executed.
type portal struct {
	statement *engine.Prepared
	arguments engine.Arguments
	formats   []int16

	result *engine.Result
	// cursor is set once the rows have been asked for in pieces.
	cursor *engine.Cursor
	done   bool
}

func (c *connection) closePortal(name string) {
	if p := c.portals[name]; p != nil && p.cursor != nil {
		p.cursor.Close()
	}
	delete(c.portals, name)
}

func (c *connection) closePortals() {
	for name := range c.portals {
		c.closePortal(name)
	}
}

// extended handles one message of the extended flow. It returns an error only if the connection must end.
func (c *connection) extended(ctx context.Context, message pgproto3.FrontendMessage) error {
	var text string
	var err error
	switch message := message.(type) {
	case *pgproto3.Parse:
		text, err = message.Query, c.parse(ctx, message)
	case *pgproto3.Bind:
		err = c.bind(message)
	case *pgproto3.Describe:
		err = c.describe(message)
	case *pgproto3.Execute:
		request := *message
		// A statement that Sync follows is the last of its transaction, and may be retried if it is also the first.
		if c.ahead, err = c.await(ctx); err != nil {
			return err
		}
		text, err = c.execute(ctx, request)
	case *pgproto3.Close:
		err = c.close(message)
	default:
		return protocolViolation("unexpected message %T", message)
	}
	if c.report(err, text); err != nil {
		c.skipping = true
		return c.output.flush()
	}
	return c.output.failure()
}

func (c *connection) parse(ctx context.Context, message *pgproto3.Parse) error {
	declared := make([]pgtypes.OID, len(message.ParameterOIDs))
	for i, oid := range message.ParameterOIDs {
		declared[i] = pgtypes.OID(oid)
	}
	if err := c.session.Load().Prepare(ctx, message.Name, message.Query, declared); err != nil {
		return err
	}
	c.output.send(&pgproto3.ParseComplete{})
	return nil
}

func checkFormats(formats []int16, count int, what string) error {
	if len(formats) > 1 && len(formats) != count {
		return protocolViolation("the message has %d formats for %d %s", len(formats), count, what)
	}
	if slices.ContainsFunc(formats, func(f int16) bool { return f != pgproto3.TextFormat && f != pgproto3.BinaryFormat }) {
		return protocolViolation("unknown format code")
	}
	return nil
}

// isBinary applies the protocol's rule: no formats mean text, and one applies to all.
func isBinary(formats []int16, i int) bool {
	return len(formats) > 0 && formats[min(i, len(formats)-1)] == pgproto3.BinaryFormat
}

func (c *connection) bind(message *pgproto3.Bind) error {
	session := c.session.Load()
	statement, err := session.Prepared(message.PreparedStatement)
	if err != nil {
		return err
	}
	name := message.DestinationPortal
	switch {
	case name != "" && c.portals[name] != nil:
		return sqlerr.New(sqlerr.DuplicateCursor, "portal %q already exists", name)
	case c.portals[name] == nil && len(c.portals) >= MaxPortals:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a connection may have at most %d open portals", MaxPortals)
	case len(message.Parameters) != len(statement.ParameterOIDs):
		return protocolViolation("the statement takes %d parameters, not %d", len(statement.ParameterOIDs), len(message.Parameters))
	}
	if err := checkFormats(message.ParameterFormatCodes, len(message.Parameters), "parameters"); err != nil {
		return err
	}
	if err := checkFormats(message.ResultFormatCodes, len(statement.Columns), "columns"); err != nil {
		return err
	}
	p := &portal{statement: statement, formats: slices.Clone(message.ResultFormatCodes)}
	for i, data := range message.Parameters {
		t, value, err := decodeParameter(statement.ParameterOIDs[i], data, isBinary(message.ParameterFormatCodes, i), session.Zone())
		if err != nil {
			return sqlerr.From(err).WithDetail("The value is parameter $%d.", i+1)
		}
		if value.Null {
			t = statement.ParameterTypes[i]
		}
		p.arguments.Types, p.arguments.Values = append(p.arguments.Types, t), append(p.arguments.Values, value)
	}
	c.closePortal(name)
	c.portals[name] = p
	c.output.send(&pgproto3.BindComplete{})
	return nil
}

func (c *connection) portal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "portal %q does not exist", name)
}

func (c *connection) describe(message *pgproto3.Describe) error {
	switch message.ObjectType {
	case 'S':
		statement, err := c.session.Load().Prepared(message.Name)
		if err != nil {
			return err
		}
		description := &pgproto3.ParameterDescription{}
		for _, oid := range statement.ParameterOIDs {
			description.ParameterOIDs = append(description.ParameterOIDs, uint32(oid))
		}
		c.output.send(description)
		c.describeResult(statement, nil)
	case 'P':
		// In PostgreSQL a declared cursor is a portal, and drivers ask for its columns so.
		if declared := c.session.Load().CursorResult(message.Name); declared != nil {
			c.output.send(describeRows(declared.Columns, declared.Style.Hive, nil))
			return nil
		}
		p, err := c.portal(message.Name)
		if err != nil {
			return err
		}
		c.describeResult(p.statement, p.formats)
	default:
		return protocolViolation("invalid kind of object to describe")
	}
	return nil
}

func (c *connection) describeResult(statement *engine.Prepared, formats []int16) {
	if statement.Columns == nil {
		c.output.send(&pgproto3.NoData{})
	} else {
		c.output.send(describeRows(statement.Columns, statement.Dialect.HiveOutput, formats))
	}
}

func (c *connection) execute(ctx context.Context, request pgproto3.Execute) (text string, err error) {
	p, err := c.portal(request.Portal)
	if err != nil {
		return "", err
	}
	if p.statement.IsEmpty() {
		c.output.send(&pgproto3.EmptyQueryResponse{})
		return "", nil
	}
	defer c.watch()()
	if err = c.runPortal(ctx, p, int64(request.MaxRows)); err != nil {
		c.closePortal(request.Portal)
	}
	return p.statement.Text, err
}

func (c *connection) runPortal(ctx context.Context, p *portal, maxRows int64) (err error) {
	session := c.session.Load()
	if p.result == nil {
		_, last := c.ahead.(*pgproto3.Sync)
		if p.result, err = session.Execute(ctx, p.statement, p.arguments, last); err != nil {
			return err
		}
		if err = checkColumns(p.statement, p.result); err != nil {
			return err
		}
	} else if err = session.CheckUsable(); err != nil {
		return err
	}
	if maxRows > 0 && p.cursor == nil && !p.done && p.statement.Columns != nil {
		p.cursor = p.result.Open()
	}
	result := p.result
	switch {
	case p.cursor != nil:
		if maxRows == 0 {
			maxRows = -1
		}
		result = p.cursor.Fetch(ctx, maxRows, result.Command)
		if err = c.sendAll(result, p.formats); err == nil && result.Rows == maxRows {
			c.output.send(&pgproto3.PortalSuspended{})
			return nil
		}
	case !p.done:
		p.done, err = true, c.sendAll(result, p.formats)
	case result.Columns == nil:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the portal has already run")
	default:
		result.Rows = 0
	}
	if err == nil {
		c.output.send(&pgproto3.CommandComplete{CommandTag: []byte(result.Tag())})
	}
	return err
}

// checkColumns keeps rows from being read by a description that no longer fits them.
func checkColumns(statement *engine.Prepared, result *engine.Result) error {
	same := slices.EqualFunc(statement.Columns, result.Columns, func(described, actual types.Field) bool {
		return pgtypes.Of(described.Type, statement.Dialect.HiveOutput) == pgtypes.Of(actual.Type, result.Style.Hive)
	})
	if same || result.Copy != nil {
		return nil
	}
	// Drivers know this message, and prepare the statement again.
	return sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")
}

func (c *connection) close(message *pgproto3.Close) error {
	switch message.ObjectType {
	case 'S':
		c.session.Load().Forget(message.Name)
	case 'P':
		c.closePortal(message.Name)
	default:
		return protocolViolation("invalid kind of object to close")
	}
	c.output.send(&pgproto3.CloseComplete{})
	return nil
}
