// Package pig is "skep pig": it reads a script's flags and files, has package translate turn it into SQL's syntax
// trees, and runs those in a session of the engine.
package pig

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"

	"skep/dfs"
	"skep/engine"
	"skep/exec/vector"
	"skep/internal/tool"
	"skep/mrruntime"
	"skep/pig/latin"
	"skep/pig/translate"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// exitFailed is Pig's status for a script that has failed.
const exitFailed = 2

// Tool is "skep pig".
type Tool struct {
	Engine *engine.Engine
	FS     *dfs.FS
}

// Check implements tool.Tool.
func (Tool) Check(args []string) error {
	_, err := parseFlags(args)
	return err
}

// run is one use of the tool.
type run struct {
	Tool
	call    tool.Call
	who     dfs.Principal
	name    string
	session *engine.Session
	outcome tool.Outcome
}

// Run implements tool.Tool.
func (t Tool) Run(ctx context.Context, call tool.Call) (tool.Outcome, error) {
	f, err := parseFlags(call.Args)
	if err != nil {
		return tool.Outcome{}, err
	}
	call.Stdout, call.Stderr = cmp.Or(call.Stdout, io.Discard), cmp.Or(call.Stderr, io.Discard)
	r := &run{Tool: t, call: call, who: dfs.As(call.User), name: "pig " + cmp.Or(f.file, "-e")}
	if err := r.run(ctx, f); err != nil {
		return r.outcome, tool.Exit{Status: exitFailed, Cause: err}
	}
	return r.outcome, nil
}

func (r *run) run(ctx context.Context, f flags) error {
	script, err := r.script(ctx, f)
	if err != nil {
		return err
	}
	if f.dryRun {
		_, err := io.WriteString(r.call.Stdout, script)
		return err
	}
	statements, err := latin.Parse(script)
	if err != nil {
		return err
	}
	r.session, err = r.Engine.Connect(engine.Client{
		Principal: r.call.User, Settings: map[string]string{"dialect": "hive", "application_name": "pig"},
		Notify: func(notice *sqlerr.Error) { fmt.Fprintln(r.call.Stderr, "Warning:", notice.Message) },
	})
	if err != nil {
		return err
	}
	defer r.session.Close()
	steps, err := translate.Script(statements, func(query *ast.Query) (columns []types.Field, err error) {
		err = r.session.RunFlow(ctx, &engine.Flow{Statement: query, Name: r.name}, func(result *engine.Result) error {
			columns = result.Columns
			return nil
		})
		return columns, err
	})
	if err != nil {
		return err
	}
	if f.checkOnly {
		fmt.Fprintln(r.call.Stderr, cmp.Or(f.file, "The script"), "syntax OK")
		return nil
	}
	properties := map[string]string{}
	maps.Copy(properties, r.call.Properties)
	maps.Copy(properties, f.properties)
	for name, value := range properties {
		err = cmp.Or(err, r.set(ctx, name, value))
	}
	for i := 0; i < len(steps) && err == nil; i++ {
		if err = r.perform(ctx, steps[i]); err != nil {
			err = fmt.Errorf("line %d: %w", steps[i].Line, err)
		}
	}
	return err
}

func (r *run) read(ctx context.Context, name string) (string, error) {
	location, sent := r.call.Files[name]
	if !sent && !inDFS(name) {
		return "", fmt.Errorf("the local file %s was not sent with the script", name)
	}
	location, err := dfs.Resolve(cmp.Or(location, name), r.who.Name)
	if err != nil {
		return "", err
	}
	file, err := r.FS.Open(ctx, r.who, location)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, 0, latin.MaxScriptBytes+1))
	if len(data) > latin.MaxScriptBytes {
		err = fmt.Errorf("%s is longer than %d MiB", name, latin.MaxScriptBytes>>20)
	}
	return string(data), err
}

// script gives the text with its parameters replaced.
func (r *run) script(ctx context.Context, f flags) (script string, err error) {
	if script = f.text; f.file != "" {
		if script, err = r.read(ctx, f.file); err != nil {
			return "", err
		}
	}
	parameters := latin.Parameters{}
	// -param comes first so that files can use it, and last so that it wins.
	for _, definition := range f.parameters {
		_ = parameters.Define(definition) // It may use a file's parameter.
	}
	for _, name := range f.parameterFiles {
		text, err := r.read(ctx, name)
		if err == nil {
			err = parameters.DefineAll(text)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, definition := range f.parameters {
		if mistake, failed := errors.AsType[*latin.Error](parameters.Define(definition)); failed {
			return "", errors.New("-param: " + mistake.Message)
		}
	}
	return parameters.Substitute(script)
}

// set ignores the properties that only tune Pig or Hadoop.
func (r *run) set(ctx context.Context, name, value string) error {
	switch name {
	case "job.name", "jobName", "mapreduce.job.name", "mapred.job.name":
		r.name = value
	case "mapreduce.job.queuename", "mapred.job.queue.name":
		return r.session.RunFlow(ctx, &engine.Flow{Statement: &ast.Set{Name: name, Value: value}}, func(*engine.Result) error { return nil })
	}
	return nil
}

func (r *run) perform(ctx context.Context, step translate.Step) error {
	switch {
	case step.Setting != "":
		return r.set(ctx, step.Setting, step.Value)
	case step.Print != "":
		_, err := fmt.Fprintln(r.call.Stdout, step.Print)
		return err
	case step.Flow == nil:
		return r.remove(ctx, step.Remove)
	}
	var ends []func() map[string]map[string]int64
	step.Flow.Name, step.Flow.Started = r.name, func(job mrruntime.Job) {
		r.outcome.Jobs, ends = append(r.outcome.Jobs, job.ID()), append(ends, mrruntime.Narrate(ctx, job, r.call.Stderr))
	}
	err := r.session.RunFlow(ctx, step.Flow, r.print)
	for _, end := range ends {
		r.outcome.Counters = end()
	}
	return err
}

func (r *run) print(result *engine.Result) error {
	if result.Columns == nil {
		_, err := fmt.Fprintf(r.call.Stderr, "Successfully stored %d records\n", result.Rows)
		return err
	}
	out := bufio.NewWriterSize(r.call.Stdout, 64<<10)
	err := result.Stream(func(lines *vector.Batch) (err error) {
		for row := 0; row < lines.Len && err == nil; row++ {
			_, err = fmt.Fprintf(out, "%s\n", lines.Columns[0].Bytes(row))
		}
		return err
	})
	return cmp.Or(err, out.Flush())
}

// remove moves what a pattern matches to the trash.
func (r *run) remove(ctx context.Context, pattern string) error {
	pattern, err := dfs.Resolve(pattern, r.who.Name)
	if err != nil {
		return err
	}
	return r.FS.Update(ctx, r.who, func(e *dfs.Editor) error {
		matches, err := e.Glob(pattern)
		for i := 0; i < len(matches) && err == nil; i++ {
			_, err = e.Trash(matches[i].Path)
		}
		return err
	})
}
