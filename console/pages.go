package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"
)

//go:embed web
var web embed.FS

type asset struct {
	content []byte
	tag     string
}

var assets = sync.OnceValue(func() map[string]asset {
	all := map[string]asset{}
	// An embedded file cannot fail to be read.
	_ = fs.WalkDir(web, "web", func(name string, _ fs.DirEntry, _ error) error {
		if content, err := web.ReadFile(name); err == nil {
			all[strings.TrimPrefix(name, "web/")] = asset{content, fmt.Sprintf(`"%x"`, sha256.Sum256(content))}
		}
		return nil
	})
	return all
})

func servePage(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, Prefix), "index.html")
	file, found := assets()[name]
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", file.tag)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(file.content))
}
