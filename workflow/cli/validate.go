package cli

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skep/workflow/rest"
)

// applicationFiles are the ends of the names that validation may read. A script may have any other name, if it is small.
var applicationFiles = []string{".xml", ".jar", ".q", ".hql", ".sql", ".pig"}

const (
	smallFileBytes = 64 << 10
	maxFiles       = 10_000
)

// validate sends a local application, with the job.properties beside it, to be checked by the server that would run it.
func (c *Command) validate() error {
	if len(c.operands) > 1 || len(c.operands) == 0 && !c.has("config") {
		return errors.New("validate takes one file or folder, or -config FILE")
	}
	name, folder, config := cmp.Or(c.operands...), "", c.options["config"]
	if name != "" && !strings.HasPrefix(name, "hdfs:") {
		status, err := os.Stat(name)
		if err != nil {
			return err
		}
		if folder, name = name, ""; !status.IsDir() {
			folder, name = filepath.Split(folder)
			folder = cmp.Or(folder, ".")
		}
		if _, err := os.Stat(filepath.Join(folder, "job.properties")); err == nil {
			config = cmp.Or(config, filepath.Join(folder, "job.properties"))
		}
	}
	archive, err := c.pack(folder, name, config)
	if err != nil {
		return err
	}
	valid, err := fetch[rest.Validation](c, http.MethodPost, "validate", url.Values{"file": {name}}, archive)
	if err == nil {
		fmt.Fprintln(c.out, strings.Join(append(valid.Warnings, valid.Verdict), "\n"))
	}
	return err
}

func (c *Command) pack(folder, main, config string) ([]byte, error) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	add := func(name string, content []byte, err error) error {
		if err != nil {
			return err
		}
		if archive.Len()+len(content) > rest.MaxArchiveBytes {
			return fmt.Errorf("the application is larger than %d MiB: deploy it, and validate hdfs:///PATH", rest.MaxArchiveBytes>>20)
		}
		entry, err := writer.CreateHeader(&zip.FileHeader{Name: name})
		if err == nil {
			_, err = entry.Write(content)
		}
		return err
	}
	properties, err := c.configuration(config)
	if err = add(rest.PropertiesEntry, properties, err); err == nil && folder != "" {
		var names []string
		names, err = listApplication(os.DirFS(folder))
		if main != "" && !slices.Contains(names, main) {
			names = append(names, main)
		}
		for i := 0; i < len(names) && err == nil; i++ {
			content, readErr := os.ReadFile(filepath.Join(folder, names[i]))
			err = add(names[i], content, readErr)
		}
	}
	err = cmp.Or(err, writer.Close())
	return archive.Bytes(), err
}

// listApplication leaves out what is hidden or cannot be read, and data. It stops early in a folder that is no application's.
func listApplication(folder fs.FS) (names []string, _ error) {
	seen := 0
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		status, statErr := fs.Stat(folder, name)
		switch seen++; {
		case seen > maxFiles:
			return fs.SkipAll
		case err != nil || statErr != nil:
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case status.Mode().IsRegular() && (status.Size() <= smallFileBytes || slices.Contains(applicationFiles, path.Ext(name))):
			names = append(names, name)
		}
		return nil
	})
	return names, err
}
