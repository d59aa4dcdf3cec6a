package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"skep/dfs"
	"skep/internal/journal"
	"skep/workflow/app"
)

const fileCommands = "delete mkdir move chmod chgrp touchz setrep"

func checkFS(_ *Runner, a *Action) error {
	return checkFileCommands(a.All(strings.Fields(fileCommands)...))
}

func checkFileCommands(commands []*app.Element) (err error) {
	for _, command := range commands {
		if written := cmp.Or(command.Attribute("path"), command.Attribute("source")); isKnown(written) {
			if _, bad := absolute(written); bad != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", command.Name, bad))
			}
		}
	}
	return err
}

// absolute refuses a relative path, which is most often one whose variable was empty.
func absolute(written string) (string, error) {
	if strings.HasPrefix(written, "hcat://") {
		return "", fmt.Errorf("%s is a partition: drop it with a hive action", written)
	}
	if !strings.HasPrefix(written, "/") && !strings.Contains(written, ":/") {
		return "", fmt.Errorf("the path %q is not absolute", written)
	}
	return app.Locate(written, "/")
}

// runFS makes all the changes, and the action's success, one commit.
func runFS(r *Runner, ctx context.Context, a *Action) error {
	return r.editFiles(ctx, a, a.All(strings.Fields(fileCommands)...), a.Record)
}

func (r *Runner) editFiles(ctx context.Context, a *Action, commands []*app.Element, record func(*journal.Txn) error) error {
	return r.SQL.Journal.Update(ctx, func(txn *journal.Txn) error {
		editor := r.FS.Edit(txn, dfs.As(a.User))
		for _, command := range commands {
			if err := editFile(editor, command); err != nil {
				return fmt.Errorf("%s: %w", command.Name, err)
			}
		}
		return record(txn)
	})
}

func editFile(editor *dfs.Editor, command *app.Element) error {
	name, err := absolute(cmp.Or(command.Attribute("path"), command.Attribute("source")))
	switch {
	case err != nil:
		return err
	case command.Name == "mkdir":
		return editor.Mkdirs(name)
	case command.Name == "touchz":
		return touch(editor, name)
	}
	matches, err := editor.Glob(name)
	switch {
	case err != nil:
		return err
	case len(matches) == 0 && command.Name != "delete":
		return fmt.Errorf("%s does not exist", name)
	case command.Name == "move":
		return move(editor, matches, command.Attribute("target"))
	}
	for i := 0; i < len(matches) && err == nil; i++ {
		switch file := matches[i]; {
		case command.Name != "delete":
			err = changeAttributes(editor, file, command)
		case command.Attribute("skip-trash") == "true":
			err = editor.Remove(file.Path, true)
		default:
			_, err = editor.Trash(file.Path)
		}
	}
	return err
}

func touch(editor *dfs.Editor, name string) error {
	present, err := editor.Stat(name)
	if err == nil && (present.IsDir || present.Size() > 0) {
		return fmt.Errorf("%s is a folder, or is not empty", name)
	}
	if err == nil {
		err = editor.Remove(name, false)
	}
	if err == nil || errors.Is(err, dfs.ErrNotFound) {
		_, err = editor.CreateEmpty(name)
	}
	return err
}

func move(editor *dfs.Editor, sources []dfs.Status, written string) error {
	target, err := absolute(written)
	if err != nil {
		return err
	}
	folder, _ := editor.Stat(target) // Rename says what is wrong with it.
	if !folder.IsDir && len(sources) > 1 {
		return fmt.Errorf("%s must be a folder to take %d files", target, len(sources))
	}
	for i := 0; i < len(sources) && err == nil; i++ {
		to := target
		if folder.IsDir {
			to = path.Join(target, sources[i].Name())
		}
		err = editor.Rename(sources[i].Path, to)
	}
	return err
}

func changeAttributes(editor *dfs.Editor, top dfs.Status, command *app.Element) (err error) {
	targets := []dfs.Status{top}
	if top.IsDir && command.Attribute("dir-files") != "false" {
		for i := 0; i < len(targets) && (i == 0 || command.Child("recursive") != nil) && err == nil; i++ {
			if targets[i].IsDir {
				var children []dfs.Status
				children, err = editor.Children(targets[i])
				targets = append(targets, children...)
			}
		}
	}
	// Those within a folder come first, since its new mode may close it.
	for i := len(targets) - 1; i >= 0 && err == nil; i-- {
		err = changeAttribute(editor, targets[i], command)
	}
	return err
}

func changeAttribute(editor *dfs.Editor, file dfs.Status, command *app.Element) error {
	switch command.Name {
	case "chgrp":
		return editor.SetOwner(file.Path, "", command.Attribute("group"))
	case "chmod":
		mode, err := parseMode(command.Attribute("permissions"))
		if err != nil {
			return err
		}
		return editor.SetMode(file.Path, mode)
	}
	replication, err := strconv.Atoi(command.Attribute("replication-factor"))
	if err != nil || file.IsDir {
		return err
	}
	return editor.SetReplication(file.Path, replication)
}

// parseMode reads 755 or -rwxr-xr-x.
func parseMode(text string) (dfs.Mode, error) {
	digits, base := text, 8
	if len(text) == len("-rwxrwxrwx") {
		digits, base = strings.NewReplacer("-", "0", "r", "1", "w", "1", "x", "1").Replace(text[1:]), 2
	}
	mode, err := strconv.ParseUint(digits, base, 10)
	if err != nil {
		return 0, fmt.Errorf("%q is not a mode such as 755 or -rwxr-xr-x", text)
	}
	return dfs.Mode(mode), nil
}
