package rpc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

const (
	// The service's name carries the protocol's version, so that nodes that would misread each other cannot talk.
	servicePath     = "/skep.v1/"
	maxMessageBytes = 1 << 30
	streamWindow    = 8 << 20
	socketBuffer    = 256 << 10
	connectTimeout  = 3 * time.Second
	// A connection that has been silent for pingAfter, and then ignores a ping for as long, is closed with its calls.
	pingAfter = 10 * time.Second
)

// Endpoint is a node on a real network: gRPC over TLS.
type Endpoint struct {
	*Node
	server      *grpc.Server
	credentials credentials.TransportCredentials

	mu          sync.Mutex
	connections map[Address]*grpc.ClientConn // nil once closed
}

// Listen starts a node at host:port, which must be an address at which the others can reach it. Port 0 picks one.
func Listen(address, secret string) (*Endpoint, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("the RPC address must be host:port: %w", err)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		return nil, fmt.Errorf("the RPC address %q must name a host that other nodes can reach", address)
	}
	settings, err := clusterTLS(secret)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	e := &Endpoint{credentials: credentials.NewTLS(settings), connections: map[Address]*grpc.ClientConn{}}
	e.Node = NewNode(Address(net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))), e)
	e.server = grpc.NewServer(
		grpc.Creds(e.credentials), grpc.ForceServerCodecV2(rawCodec{}), grpc.UnknownServiceHandler(e.serveStream),
		grpc.MaxRecvMsgSize(maxMessageBytes), grpc.NumStreamWorkers(16), grpc.ConnectionTimeout(pingAfter),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(4*streamWindow),
		grpc.ReadBufferSize(socketBuffer), grpc.WriteBufferSize(socketBuffer),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingAfter}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2, PermitWithoutStream: true}),
	)
	go func() {
		if err := e.server.Serve(listener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			slog.Error("the RPC port has stopped", "error", err)
		}
	}()
	return e, nil
}

func (e *Endpoint) serveStream(_ any, stream grpc.ServerStream) error {
	path, _ := grpc.MethodFromServerStream(stream)
	var request []byte
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	return stream.SendMsg(e.Serve(stream.Context(), strings.TrimPrefix(path, servicePath), request))
}

// Exchange implements Network.
func (e *Endpoint) Exchange(ctx context.Context, to Address, method string, request []byte) (response []byte, err error) {
	connection, err := e.connect(to)
	if err != nil {
		return nil, err
	}
	if err := connection.Invoke(ctx, servicePath+method, request, &response); err != nil {
		return nil, explain(err)
	}
	return response, nil
}

func explain(err error) error {
	message := status.Convert(err).Message()
	if strings.Contains(message, "certificate") {
		return errors.New("it has another SKEP_CLUSTER_SECRET, or is not a node's RPC port")
	}
	return errors.New(message)
}

// connect replaces a connection that has failed. Callers pace their own retries, and gRPC's backoff on top of that would
// hide a node that has come back.
func (e *Endpoint) connect(to Address) (*grpc.ClientConn, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.connections == nil {
		return nil, net.ErrClosed
	}
	if connection := e.connections[to]; connection != nil {
		if connection.GetState() != connectivity.TransientFailure {
			return connection, nil
		}
		delete(e.connections, to)
		_ = connection.Close() // It fails only if it is closed already.
	}
	connection, err := grpc.NewClient("passthrough:///"+string(to),
		grpc.WithTransportCredentials(e.credentials), grpc.WithAuthority(certifiedName), grpc.WithNoProxy(), grpc.WithDisableRetry(),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(rawCodec{}), grpc.MaxCallRecvMsgSize(maxMessageBytes)),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(4*streamWindow),
		grpc.WithReadBufferSize(socketBuffer), grpc.WithWriteBufferSize(socketBuffer),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: connectTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingAfter}),
	)
	if err == nil {
		e.connections[to] = connection
	}
	return connection, err
}

// Close stops listening, and ends the calls in both directions.
func (e *Endpoint) Close() (err error) {
	e.server.Stop()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, connection := range e.connections {
		err = errors.Join(err, connection.Close())
	}
	e.connections = nil
	return err
}

// rawCodec passes bytes through, since Method has encoded them.
type rawCodec struct{}

func (rawCodec) Name() string { return "cbor" }

func (rawCodec) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(message.([]byte))}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, message any) error {
	*message.(*[]byte) = data.Materialize()
	return nil
}
