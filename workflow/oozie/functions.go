package oozie

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"strings"
	"time"

	"skep/dfs"
	"skep/engine"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/workflow/action"
	"skep/workflow/app"
	"skep/workflow/el"
)

// world is the files and tables as a job's user sees them.
type world struct {
	state journal.Reader
	user  auth.Principal
}

func worldOf(state journal.Reader, job *Job) (world, error) {
	user, err := auth.Lookup(state, job.User)
	return world{state, user}, err
}

func (w world) tree() dfs.Tree { return dfs.NewTree(w.state, dfs.As(w.user)) }

// find lists what a path or a pattern matches.
func (w world) find(uri string) ([]dfs.Status, error) {
	name, err := app.Locate(uri, dfs.Home(w.user.Name))
	if err != nil {
		return nil, err
	}
	matches, err := w.tree().Glob(name)
	if errors.Is(err, dfs.ErrNotFound) {
		return nil, nil
	}
	return matches, err
}

// exists looks for a file, a folder or a partition.
func (w world) exists(uri string) (bool, error) {
	partition, err := app.ParsePartition(uri)
	if partition == nil {
		matches, findErr := w.find(uri)
		return len(matches) > 0, cmp.Or(err, findErr)
	}
	values := map[string]string{}
	for i, column := range partition.Columns {
		values[column] = partition.Values[i]
	}
	return engine.HasPartition(w.state, w.user, engine.TableName{Schema: partition.Database, Name: partition.Table}, values)
}

func (w world) functions() map[string]el.Function {
	exists := el.Function{Arity: 1, Call: func(a *el.Args) el.Value {
		found, err := w.exists(a.Text(0))
		a.Fail(err)
		return el.Bool(found)
	}}
	measure := func(missing el.Value, of func(*el.Args, dfs.Status) el.Value) el.Function {
		return el.Function{Arity: 1, Call: func(a *el.Args) el.Value {
			matches, err := w.find(a.Text(0))
			if a.Fail(err) || len(matches) == 0 {
				return missing
			}
			return of(a, matches[0])
		}}
	}
	return map[string]el.Function{
		"fs:exists": exists, "hcat:exists": exists,
		"fs:isDir":     measure(el.Bool(false), func(_ *el.Args, file dfs.Status) el.Value { return el.Bool(file.IsDir) }),
		"fs:fileSize":  measure(el.Int(-1), func(_ *el.Args, file dfs.Status) el.Value { return el.Int(file.Size()) }),
		"fs:blockSize": measure(el.Int(-1), func(_ *el.Args, file dfs.Status) el.Value { return el.Int(file.Layout.BlockSize) }),
		"fs:dirSize": measure(el.Int(-1), func(a *el.Args, top dfs.Status) el.Value {
			files, err := w.tree().List(top.Path)
			a.Fail(err)
			var size int64
			for _, file := range files {
				size += file.Size()
			}
			return el.Int(size)
		}),
	}
}

// fixedFunctions are those whose values are known when a workflow is submitted.
func (j *Job) fixedFunctions() map[string]el.Function {
	return map[string]el.Function{
		"wf:name": app.Constant(j.Name), "wf:user": app.Constant(j.User), "wf:group": app.Constant(j.Config["group.name"]),
		"wf:appPath": app.Constant(j.Config[app.WorkflowPath]), "wf:conf": j.Config.Conf(),
	}
}

func (j *Job) runningFunctions(w world, now time.Time) map[string]el.Function {
	ofNode := func(read func(*Node) el.Value) el.Function {
		return el.Function{Arity: 1, Call: func(a *el.Args) el.Value {
			if node := j.Node(a.Text(0)); node != nil {
				return read(node)
			}
			return el.Null{}
		}}
	}
	functions := map[string]el.Function{
		"wf:id": app.Constant(j.ID), "wf:lastErrorNode": app.Constant(j.LastError), "timestamp": app.Constant(el.FormatTime(now.UTC())),
		"wf:run":                  {Call: func(*el.Args) el.Value { return el.Int(j.Run) }},
		"wf:transition":           ofNode(func(n *Node) el.Value { return el.Text(n.Transition) }),
		"wf:errorCode":            ofNode(func(n *Node) el.Value { return el.Text(n.ErrorCode) }),
		"wf:errorMessage":         ofNode(func(n *Node) el.Value { return el.Text(n.ErrorMessage) }),
		"wf:actionData":           ofNode(func(n *Node) el.Value { return el.TextMap(n.Data) }),
		"wf:actionExternalId":     ofNode(func(n *Node) el.Value { return el.Text(n.ExternalID()) }),
		"wf:actionExternalStatus": ofNode(func(n *Node) el.Value { return el.Text(n.ExternalStatus()) }),
		"wf:actionTrackerUri":     ofNode(func(*Node) el.Value { return el.Text("") }),
		"hadoop:counters":         ofNode(counters),
	}
	maps.Copy(functions, w.functions())
	return functions
}

func counters(node *Node) el.Value {
	groups := el.Map{}
	for name, group := range node.Counters {
		values := el.Map{}
		for counter, value := range group {
			values[counter] = el.Int(value)
		}
		groups[name] = values
	}
	if tasks, counted := groups["org.apache.hadoop.mapreduce.TaskCounter"]; counted {
		groups["org.apache.hadoop.mapred.Task$Counter"] = tasks
	}
	return groups
}

// scope is where a workflow's expressions are evaluated.
func (j *Job) scope(w world, now time.Time) el.Scope {
	return el.Scope{Variable: j.Config.Variable, Functions: []map[string]el.Function{j.fixedFunctions(), j.runningFunctions(w, now)}}
}

// ExternalID is that of the node's sub-workflow, or those of its MapReduce jobs.
func (n *Node) ExternalID() string { return cmp.Or(n.Child, strings.Join(n.External, ",")) }

// ExternalStatus is what Oozie would have heard from Hadoop.
func (n *Node) ExternalStatus() Status {
	switch n.Status {
	case OK:
		return Succeeded
	case Error:
		return "FAILED/KILLED"
	}
	return n.Status
}

// newAction evaluates a node with expand, and gathers its settings: config-default.xml, job-xml, <global>, and then its own.
func (j *Job) newAction(graph *app.Workflow, node *app.Node, source app.Source, user auth.Principal, expand func(string) (string, error)) (*action.Action, error) {
	work, err := node.Work.Map(expand)
	if err != nil {
		return nil, expressionError{err}
	}
	global, err := graph.Root.Child("global").Map(expand)
	if err != nil {
		return nil, expressionError{err}
	}
	a := &action.Action{Element: work, ID: j.ID + "@" + node.ID, User: user, Folder: path.Dir(j.Path), Source: source, Job: j.Config}
	a.Settings = app.Merge(j.Defaults)
	for name := range a.Settings {
		a.Settings[name] = j.Config[name]
	}
	for _, written := range append(global.Texts("job-xml"), work.Texts("job-xml")...) {
		settings, failure := readSettings(source, written, a.Folder)
		for name, value := range settings {
			// Such a file is often a hive-site.xml, whose ${system:...} is not for Oozie.
			if expanded, err := expand(value); err == nil {
				value = expanded
			}
			a.Settings[name] = value
		}
		err = errors.Join(err, failure)
	}
	a.Settings = app.Merge(a.Settings, global.Child("configuration").Properties(), work.Child("configuration").Properties())
	return a, err
}

// expressionError fails a workflow, where an action's other errors follow its <error>.
type expressionError struct{ error }

func readSettings(source app.Source, written, folder string) (app.Properties, error) {
	location, err := app.Locate(written, folder)
	if err != nil {
		return nil, err
	}
	data, err := app.Read(source, location, app.MaxDefinitionBytes)
	if err != nil {
		return nil, err
	}
	return app.ParseConfiguration(data)
}
