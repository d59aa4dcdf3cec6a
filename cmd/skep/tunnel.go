package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"skep/server"
)

type dialError struct{ error }

func dialTunnel(ctx context.Context, address string) (net.Conn, error) {
	location, err := serverURL(address)
	if err != nil {
		return nil, dialError{err}
	}
	dial, host := new(net.Dialer).DialContext, net.JoinHostPort(location.Hostname(), cmp.Or(location.Port(), location.Scheme))
	if location.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", host)
	if err != nil {
		return nil, dialError{err}
	}
	if err := upgrade(conn, location.JoinPath("/", server.TunnelPath)); err != nil {
		conn.Close()
		return nil, dialError{fmt.Errorf("it does not answer as Skep's HTTP port: %w", err)}
	}
	return conn, nil
}

func upgrade(conn net.Conn, location *url.URL) error {
	_ = conn.SetDeadline(time.Now().Add(connectTimeout))
	defer func() { _ = conn.SetDeadline(time.Time{}) }()
	location.Path = "/" + strings.TrimPrefix(location.Path, "/")
	request := &http.Request{Method: http.MethodGet, URL: location, Header: http.Header{"Connection": {"Upgrade"}, "Upgrade": {server.TunnelProtocol}}}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The server says nothing more until it is spoken to, so the buffer swallows nothing.
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return errors.New(response.Status)
	}
	return nil
}
