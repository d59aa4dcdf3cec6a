package main

import (
	"bytes"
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

	"skep/dfs/shell"
	"skep/dfs/webhdfs"
	"skep/internal/datadir"
	"skep/server"
)

// fileClient reaches the target's HTTP port. The target must be closed, also after an error.
func (t *target) fileClient(ctx context.Context) (*webhdfs.Client, error) {
	address := t.remote()
	if address == "" {
		return t.folderClient(ctx, cmp.Or(t.data, defaultData))
	}
	location, err := serverURL(address)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = shell.MaxAtOnce
	client := &webhdfs.Client{Server: location, HTTP: &http.Client{Transport: transport}}
	if err == nil {
		client.User, client.Password, err = loginFor(address)
	}
	return client, err
}

func (t *target) folderClient(ctx context.Context, data string) (*webhdfs.Client, error) {
	// The process that has the folder may be starting or stopping.
	for deadline := time.Now().Add(connectTimeout); ; time.Sleep(20 * time.Millisecond) {
		if err := t.openFolder(ctx, data); err != nil && !errors.Is(err, datadir.ErrInUse) {
			return nil, err
		}
		address, err := server.FindAddress(data)
		if err == nil && address.HTTP == "" {
			return nil, fmt.Errorf("the server on %s has no HTTP port", data)
		}
		client := clientOf(address)
		if err == nil {
			_, err = client.Do(ctx, "GETHOMEDIRECTORY", "/", nil, nil)
		}
		if err == nil || t.embedded != nil || ctx.Err() != nil || time.Now().After(deadline) {
			return client, err
		}
	}
}

func clientOf(address server.Address) *webhdfs.Client {
	client := &webhdfs.Client{Server: &url.URL{Scheme: "http", Host: address.HTTP}, User: address.Login, Password: address.Password}
	transport := &http.Transport{MaxIdleConnsPerHost: shell.MaxAtOnce}
	if address.Certificate != nil {
		// The folder says which certificate to expect, whatever names it holds.
		client.Server.Scheme = "https"
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].Raw, address.Certificate) {
				return errors.New("another server answers at the folder's address")
			}
			return nil
		}}
	}
	client.HTTP = &http.Client{Transport: transport}
	return client
}

// serverURL never gives plain HTTP to another host. A server there takes only TLS, and would say so after the password had gone.
func serverURL(address string) (*url.URL, error) {
	hasScheme := strings.Contains(address, "://")
	if !hasScheme {
		address = "http://" + address
	}
	location, err := url.Parse(address)
	if err != nil || location.Scheme != "http" && location.Scheme != "https" {
		return nil, errors.New("expected an address such as http://" + defaultHTTP)
	}
	if host := location.Hostname(); location.Scheme == "http" && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		if hasScheme {
			return nil, fmt.Errorf("http:// would send the password to %s unencrypted: use https://, or localhost for this machine", host)
		}
		location.Scheme = "https"
	}
	return location, nil
}
