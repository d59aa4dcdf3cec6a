package bucket

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
)

func TestAFailedUploadLeavesNoParts(t *testing.T) {
	var open atomic.Int32
	began := make(chan struct{}, 1)
	store := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		switch {
		case request.URL.Query().Has("uploads"):
			open.Add(1)
			_, _ = io.WriteString(response, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
		case request.Method == http.MethodDelete:
			open.Add(-1)
		case len(began) == 0:
			began <- struct{}{}
		}
	}))
	defer store.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": store.URL, "AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	broken := errors.New("the source broke")
	content := io.MultiReader(bytes.NewReader(make([]byte, 2*partBytes+1)), waitingReader(began), iotest.ErrReader(broken))
	// The name is new each time, since a bucket's client keeps its endpoint.
	location := "s3://port-" + store.URL[strings.LastIndex(store.URL, ":")+1:] + "/object"
	if err := Write(t.Context(), location, content); !errors.Is(err, broken) || open.Load() != 0 {
		t.Fatalf("got %v, and %d uploads are left open", err, open.Load())
	}
}

// waitingReader is empty, once something has been sent to it.
type waitingReader chan struct{}

func (r waitingReader) Read([]byte) (int, error) {
	<-r
	return 0, io.EOF
}
