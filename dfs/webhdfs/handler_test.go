package webhdfs

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"skep/dfs"
	"skep/internal/journal"
)

func TestProtocol(t *testing.T) {
	j, err := journal.OpenInMemory()
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	fs, err := dfs.OpenInMemory(j)
	if err != nil {
		t.Fatal(err)
	}
	defer fs.Close()
	handler := Handler{fs.FS, func(request *http.Request) (dfs.Principal, error) {
		if request.URL.Query().Has("anonymous") {
			return dfs.Principal{}, ErrLogin
		}
		return dfs.Principal{Name: "ann"}, nil
	}}
	const home = "/user/ann"
	for _, step := range []struct {
		request, body string
		// redirected steps must answer 307 first.
		redirected bool
		status     int
		want       string
	}{
		{"GET ?op=LISTSTATUS&anonymous&user.name=ann", "", false, 401, `"exception":"SecurityException"`},
		{"GET ?op=GETHOMEDIRECTORY&user.name=skep", "", false, 200, `{"Path":"/user/ann"}`},
		{"PUT /a%20b/f?OP=create&Permission=600", "0123", true, 201, ""},
		{"PUT /a%20b/f?op=CREATE", "", false, 403, `"javaClassName":"org.apache.hadoop.fs.FileAlreadyExistsException"`},
		{"PUT /../../top?op=CREATE", "", false, 403, `"exception":"AccessControlException"`},
		{"PUT /g?op=CREATE&replication=many", "", false, 400, `"exception":"IllegalArgumentException"`},
		{"PUT /g?op=CREATE&noredirect=true", "", false, 200, `{"Location":"http://example.com/webhdfs/v1/user/ann/g?data=true&op=CREATE"}`},
		{"PUT /g?op=CREATE", "89", true, 201, ""},
		{"POST /a%20b/f?op=APPEND", "4567", true, 200, ""},
		{"POST /a%20b/f?op=CONCAT&sources=/user/ann/g", "", false, 200, ""},
		{"GET /a%20b/f?op=OPEN&offset=3&length=6", "", true, 200, "345678"},
		{"GET /a%20b/f?op=OPEN&offset=11", "", true, 400, "past the end"},
		{"GET /a%20b/f?op=GETFILEBLOCKLOCATIONS&offset=9", "", false, 200, `[{"cachedHosts":[],"corrupt":false,"hosts":["localhost"],"length":2,`},
		{"POST /a%20b/f?op=TRUNCATE&newlength=5", "", false, 200, `{"boolean":true}`},
		{"GET /a%20b?op=LISTSTATUS", "", false, 200, `"owner":"ann","pathSuffix":"f","permission":"600","replication":3,"storagePolicy":0,"type":"FILE"}]}}`},
		{"GET /a%20b?op=LISTSTATUS_BATCH&startAfter=f", "", false, 200, `{"FileStatus":[]}},"remainingEntries":0}`},
		{"GET ?op=GETCONTENTSUMMARY", "", false, 200, `{"directoryCount":2,"fileCount":1,"length":5,"quota":-1,"spaceConsumed":15,"spaceQuota":-1}`},
		{"GET /g?op=GETFILESTATUS", "", false, 404, `"javaClassName":"java.io.FileNotFoundException"`},
		{"GET /g?op=MKDIRS", "", false, 400, `IllegalArgumentException`},
		{"PUT /a%20b?op=MKDIRS", "", false, 200, `{"boolean":true}`},
		{"PUT /g?op=RENAME&destination=/user/ann/h", "", false, 200, `{"boolean":false}`},
		{"PUT /a%20b/f?op=RENAME&destination=/user/ann/no/f", "", false, 200, `{"boolean":false}`},
		{"DELETE /a%20b?op=DELETE", "", false, 403, `PathIsNotEmptyDirectoryException`},
		{"PUT /a%20b/f?op=RENAME&destination=/user/ann", "", false, 200, `{"boolean":true}`},
		{"DELETE /f?op=DELETE", "", false, 200, `{"boolean":true}`},
		{"DELETE /f?op=DELETE", "", false, 200, `{"boolean":false}`},
		{"GET /.Trash/Current/user/ann/f?op=OPEN", "", true, 200, "01234"},
	} {
		method, target, _ := strings.Cut(step.request, " ")
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(method, Prefix+home+target, nil))
		if redirected := response.Code == http.StatusTemporaryRedirect; redirected != step.redirected {
			t.Fatalf("%s: status %d, %s", step.request, response.Code, response.Body)
		}
		if step.redirected {
			location := response.Header().Get("Location")
			response = httptest.NewRecorder()
			handler.ServeHTTP(response, httptest.NewRequest(method, location, strings.NewReader(step.body)))
		}
		if body, _ := io.ReadAll(response.Body); response.Code != step.status || !strings.Contains(string(body), step.want) {
			t.Errorf("%s: status %d, %s", step.request, response.Code, body)
		}
	}
}
