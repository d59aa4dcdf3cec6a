package main

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"skep/internal/testprogram"
)

// gate stands before a store. It lets some requests of one method through, and then holds one back.
type gate struct {
	method  string
	passing atomic.Int32
	reached chan struct{}
	// verdict is whether the request goes on or fails.
	verdict chan bool
}

type gatedStore struct {
	testprogram.Store
	gate    atomic.Pointer[gate]
	refused atomic.Pointer[string]
}

func newGatedStore(t *testing.T, store testprogram.Store) *gatedStore {
	s := &gatedStore{Store: store}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(*store.Client.Options().BaseEndpoint)))
	front := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		passes := request.Method != *cmp.Or(s.refused.Load(), new(""))
		if g := s.gate.Load(); g != nil && g.method == request.Method && g.passing.Add(-1) == -1 {
			close(g.reached)
			select {
			case passes = <-g.verdict:
			case <-t.Context().Done():
			}
		}
		if passes {
			proxy.ServeHTTP(response, request)
		} else {
			http.Error(response, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		}
	}))
	t.Cleanup(front.Close)
	s.Environment = append(slices.Clone(store.Environment), "AWS_ENDPOINT_URL_S3="+front.URL)
	return s
}

// hold starts a statement, and returns when it is held at a request. finish gives its exit status.
func (s *gatedStore) hold(w warehouse, method string, passing int32, statement string) (finish func(goOn bool) int) {
	g := &gate{method: method, reached: make(chan struct{}), verdict: make(chan bool, 1)}
	g.passing.Store(passing)
	s.gate.Store(g)
	ended := make(chan int, 1)
	go func() {
		_, _, status := outcome(w.command("sql", "-e", statement))
		ended <- status
	}()
	select {
	case <-g.reached:
	case status := <-ended:
		w.t.Fatalf("%s ended early, with status %d", statement, status)
	}
	return func(goOn bool) int {
		g.verdict <- goOn
		return <-ended
	}
}

func (s *gatedStore) count(t *testing.T, prefix string) int {
	return len(must(s.Client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: new("lake"), Prefix: &prefix})).Contents)
}

func overwritesAreAtomic(t *testing.T, behind testprogram.Store) {
	store, data := newGatedStore(t, behind), t.TempDir()
	w := startWarehouse(t, data, store.Environment...)
	overwrite := func(n string) string {
		return "INSERT OVERWRITE TABLE pairs VALUES (" + n + ", 1), (" + n + ", 2)"
	}
	expect := func(n string, objects int) {
		t.Helper()
		same(t, w.sql("SELECT n FROM pairs; SELECT count(*) FROM read_parquet('s3://lake/pairs')"), n+"\n"+n+"\n2")
		if got := store.count(t, "pairs/"); got != objects {
			t.Errorf("the store has %d objects, not %d", got, objects)
		}
	}
	w.sql("CREATE EXTERNAL TABLE pairs (n INT) PARTITIONED BY (p INT) STORED AS PARQUET LOCATION 's3://lake/pairs';" + overwrite("1"))

	finish := store.hold(w, http.MethodPut, 1, overwrite("2"))
	expect("1", 3)
	if finish(false) == 0 {
		t.Error("an upload that was refused has succeeded")
	}
	expect("1", 2)

	finish = store.hold(w, http.MethodPut, 1, overwrite("3"))
	w.sql(overwrite("4"))
	expect("4", 3)
	finish(true)
	expect("3", 2)

	same(t, w.sql("BEGIN;"+overwrite("5")+"; SELECT n FROM pairs; ROLLBACK"), "5\n5")
	expect("3", 2)

	store.refused.Store(new(http.MethodDelete))
	w.says(0, "still in S3", "sql", "-e", overwrite("6"))
	finish = store.hold(w, http.MethodPut, 1, overwrite("7"))
	w.kill()
	finish(false)
	w = startWarehouse(t, data, store.Environment...)
	expect("6", 5)
	store.refused.Store(nil)
	for deadline := time.Now().Add(time.Minute); store.count(t, "pairs/") > 2 && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
	}
	expect("6", 2)
}
