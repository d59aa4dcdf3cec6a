package wire

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"skep/engine"
	"skep/internal/audit"
	"skep/internal/auth"
	"skep/sql/sqlerr"
)

// start logs the client in and opens its session.
func (c *connection) start(ctx context.Context) error {
	_ = c.socket.SetDeadline(time.Now().Add(loginTimeout))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	startup, err := c.negotiate(ctx)
	if err != nil {
		return err
	}
	if c.surplus {
		return sqlerr.New(sqlerr.TooManyConnections, "too many connections: the limit is %d", c.server.config.MaxConnections)
	}
	if _, encrypted := c.socket.(*tls.Conn); !encrypted && c.server.config.TLS != nil && !isLoopback(c.socket.RemoteAddr()) {
		return sqlerr.New(sqlerr.InvalidAuthorization, "a connection from another host must use TLS").WithHint("Set sslmode=require.")
	}
	c.settleVersion(startup)
	principal, err := c.logIn(ctx, startup.Parameters["user"])
	if err != nil {
		return err
	}
	if database := startup.Parameters["database"]; database != "" && database != engine.Database {
		return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", database).
			WithHint("Connect to %s. Hive's databases are its schemas.", engine.Database)
	}
	settings, err := startupSettings(startup.Parameters)
	if err != nil {
		return err
	}
	session, err := c.server.config.Engine.Connect(engine.Client{
		ID: c.id, Principal: principal, Settings: settings, Notify: c.sendNotice, CopyIn: c.receiveCopy, Disconnect: c.disconnect,
	})
	if err != nil {
		return err
	}
	c.session.Store(session)
	c.decoder.SetMaxBodyLen(MaxMessageBytes)
	_ = c.socket.SetDeadline(time.Time{})
	c.output.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.secret[:]})
	return c.ready(ctx)
}

func isLoopback(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return !ok || tcp.IP.IsLoopback()
}

// negotiate answers the requests that may come before the startup message.
func (c *connection) negotiate(ctx context.Context) (*pgproto3.StartupMessage, error) {
	const kindsOfEncryption = 2
	for range kindsOfEncryption + 1 {
		message, err := c.decoder.ReceiveStartupMessage()
		if err != nil {
			return nil, explainReadError(err)
		}
		switch message := message.(type) {
		case *pgproto3.StartupMessage:
			return message, nil
		case *pgproto3.CancelRequest:
			c.server.cancel(message.ProcessID, message.SecretKey)
			return nil, io.EOF
		}
		_, wantsTLS := message.(*pgproto3.SSLRequest)
		if _, encrypted := c.socket.(*tls.Conn); wantsTLS && !encrypted && c.server.config.TLS != nil {
			err = c.startTLS(ctx)
		} else {
			_, err = c.socket.Write([]byte{'N'})
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, protocolViolation("expected a startup message")
}

func (c *connection) startTLS(ctx context.Context) error {
	if _, err := c.socket.Write([]byte{'S'}); err != nil {
		return err
	}
	// New buffers drop whatever was sent in the clear behind the request.
	encrypted := tls.Server(c.socket, c.server.config.TLS)
	c.useSocket(encrypted)
	return encrypted.HandshakeContext(ctx)
}

// settleVersion tells a newer client to speak 3.0.
func (c *connection) settleVersion(startup *pgproto3.StartupMessage) {
	var extensions []string
	for name := range startup.Parameters {
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
			delete(startup.Parameters, name)
		}
	}
	if startup.ProtocolVersion != pgproto3.ProtocolVersion30 || extensions != nil {
		slices.Sort(extensions)
		// Despite its name, the field carries the whole version.
		c.output.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
}

func (c *connection) logIn(ctx context.Context, user string) (auth.Principal, error) {
	login, err := c.server.config.Users.StartLogin(ctx, user)
	if err != nil {
		return auth.Principal{}, sqlerr.From(err)
	}
	reply, err := c.loginStep(login, pgproto3.AuthTypeSASL, &pgproto3.AuthenticationSASL{AuthMechanisms: []string{auth.Mechanism}})
	if err == nil {
		reply, err = c.loginStep(login, pgproto3.AuthTypeSASLContinue, &pgproto3.AuthenticationSASLContinue{Data: reply})
	}
	principal, proved := login.Principal()
	entry := audit.Entry{Event: audit.Login, User: principal.Name, Outcome: audit.OK, Session: c.id, From: c.socket.RemoteAddr().String()}
	if !proved {
		if sqlerr.HasCode(err, sqlerr.InvalidPassword) {
			c.server.config.Logger.Warn("a login failed", "user", user, "from", c.socket.RemoteAddr().String())
			entry.User, entry.Outcome, entry.Code = user, audit.Failed, sqlerr.InvalidPassword
			c.server.config.Audit.Record(entry)
			time.Sleep(auth.FailedLoginDelay)
		}
		return auth.Principal{}, err
	}
	c.server.config.Audit.Record(entry)
	c.output.send(&pgproto3.AuthenticationSASLFinal{Data: reply})
	c.output.send(&pgproto3.AuthenticationOk{})
	return principal, nil
}

func (c *connection) loginStep(login *auth.Login, step uint32, challenge pgproto3.BackendMessage) ([]byte, error) {
	c.output.send(challenge)
	if err := c.output.flush(); err != nil {
		return nil, err
	}
	if err := c.decoder.SetAuthType(step); err != nil {
		return nil, err
	}
	message, err := c.receive()
	if err != nil {
		return nil, err
	}
	switch message := message.(type) {
	case *pgproto3.SASLInitialResponse:
		if message.AuthMechanism == auth.Mechanism {
			return login.Step(message.Data)
		}
	case *pgproto3.SASLResponse:
		return login.Step(message.Data)
	}
	return nil, protocolViolation("expected a %s message", auth.Mechanism)
}

// startupSettings gathers the settings among the startup parameters, and the -c name=value of their options.
func startupSettings(parameters map[string]string) (map[string]string, error) {
	settings := map[string]string{}
	const space = "\x00" // stands for an escaped space while the options are split
	for _, option := range strings.Fields(strings.ReplaceAll(parameters["options"], `\ `, space)) {
		if option = strings.TrimPrefix(strings.TrimPrefix(option, "-c"), "--"); option == "" {
			continue
		}
		name, value, ok := strings.Cut(strings.ReplaceAll(option, space, " "), "=")
		if !ok {
			return nil, sqlerr.New(sqlerr.SyntaxError, "invalid connection option %q", name).WithHint("Write -c name=value.")
		}
		settings[name] = value
	}
	for name, value := range parameters {
		switch strings.ToLower(name) {
		case "user", "database", "options":
		case "timezone":
			// JDBC sends a Java zone of GMT+05:30 as GMT-05:30, in either dialect.
			settings[name] = engine.EastOfUTC(value)
		default:
			settings[name] = value
		}
	}
	return settings, nil
}
