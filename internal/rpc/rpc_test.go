package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"skep/internal/codec"
	"skep/sql/sqlerr"
)

const testSecret = "a secret for the tests"

var echo = Method[[]byte, []byte]("test.Echo")

func listen(t testing.TB, address, secret string) *Endpoint {
	endpoint, err := Listen(address, secret)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = endpoint.Close() })
	echo.Handle(endpoint.Node, func(_ context.Context, data []byte) ([]byte, error) { return data, nil })
	return endpoint
}

func TestCallsCrossTheNetworkAndSurviveARestart(t *testing.T) {
	client, server := listen(t, "127.0.0.1:0", testSecret), listen(t, "127.0.0.1:0", testSecret)
	large := bytes.Repeat([]byte("skep"), 3<<20)
	for range 2 {
		if got, err := echo.Call(t.Context(), client.Node, server.Address(), large); err != nil || !bytes.Equal(got, large) {
			t.Fatalf("%d bytes, %v", len(got), err)
		}
		_ = server.Close()
		for range 2 {
			if _, err := echo.Call(t.Context(), client.Node, server.Address(), nil); !errors.Is(err, ErrUnreachable) {
				t.Fatalf("got %v", err)
			}
		}
		server = listen(t, string(server.Address()), testSecret)
	}
}

func TestErrorsKeepTheirClass(t *testing.T) {
	const errOdd Class = "odd"
	client, server := listen(t, "127.0.0.1:0", testSecret), listen(t, "127.0.0.1:0", testSecret)
	echo.Handle(server.Node, func(_ context.Context, data []byte) ([]byte, error) {
		return nil, fmt.Errorf("%w: %w", errOdd, sqlerr.New(sqlerr.DiskFull, "%c", data[0]))
	})
	if _, err := echo.Call(t.Context(), client.Node, server.Address(), []byte("x")); !errors.Is(err, errOdd) || !sqlerr.HasCode(err, sqlerr.DiskFull) {
		t.Fatalf("got %v", err)
	}
	if _, err := echo.Call(t.Context(), client.Node, server.Address(), nil); err == nil || errors.Is(err, ErrUnreachable) {
		t.Fatalf("a panic gave %v", err)
	}
}

func TestNodesNeedTheSameSecret(t *testing.T) {
	stranger, server := listen(t, "127.0.0.1:0", "some other cluster's secret"), listen(t, "127.0.0.1:0", testSecret)
	if _, err := echo.Call(t.Context(), stranger.Node, server.Address(), nil); !strings.Contains(fmt.Sprint(err), "another SKEP_CLUSTER_SECRET") {
		t.Fatalf("got %v", err)
	}
	for _, secret := range []string{"", "short"} {
		if _, err := Listen("127.0.0.1:0", secret); err == nil {
			t.Errorf("listened with the secret %q", secret)
		}
	}
}

func BenchmarkEcho(b *testing.B) {
	client, server := listen(b, "127.0.0.1:0", testSecret), listen(b, "127.0.0.1:0", testSecret)
	for _, size := range []int{100, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			data := make([]byte, size)
			b.SetBytes(2 * int64(size))
			for b.Loop() {
				if _, err := echo.Call(b.Context(), client.Node, server.Address(), data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestBulkKeepsEveryLength(t *testing.T) {
	for _, length := range []int{0, 1, 23, 24, 255, 256, 65535, 65536} {
		want := []Bulk{nil, bytes.Repeat([]byte{7}, length), {1}}
		got, err := codec.Decode[[]Bulk](codec.Encode(want))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%d bytes: %v", length, err)
		}
	}
}

func TestAMessageThatIsTooLargeIsNotTakenForALostNode(t *testing.T) {
	message := make([]byte, maxMessageBytes+1)
	if err := checkSize(message); !sqlerr.HasCode(err, sqlerr.ProgramLimitExceeded) || checkSize(message[1:]) != nil {
		t.Fatalf("got %v", err)
	}
}
