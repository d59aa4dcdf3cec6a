// Package action does what the actions of Oozie's workflows say, and checks beforehand that it can. It leaves their order,
// their expressions and their retries to package oozie.
package action

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"skep/dfs"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/internal/tool"
	"skep/mrruntime"
	"skep/workflow/alert"
	"skep/workflow/app"
	"skep/workflow/core"
	"skep/workflow/script"
)

// Runner is what actions run on.
type Runner struct {
	SQL     script.Runner
	FS      *dfs.FS
	Cluster mrruntime.Cluster
	Tools   map[string]tool.Tool
	Sender  alert.Sender
	// IdentityClasses are Java mappers and reducers that are known to pass their input on unchanged.
	IdentityClasses []string
	// SSHConfig is a file on the workers for ssh's -F, or "".
	SSHConfig string
}

// Action is one attempt at an action. In one that is only checked, text that cannot be evaluated yet still holds its "${".
type Action struct {
	*app.Element
	// ID is the job's and the node's: JOB@NODE.
	ID   string
	User auth.Principal
	// Folder is the application's, and Source reads it.
	Folder string
	Source app.Source
	// Job holds the job's properties, and Settings the action's configuration.
	Job, Settings app.Properties
	// Fence fails unless the attempt is still wanted. Record is Fence that also notes success, with Result.
	Fence, Record func(*journal.Txn) error
	Result
}

// Result is what an action leaves for the rest of its workflow.
type Result struct {
	Data     map[string]string
	Counters map[string]map[string]int64
	// Jobs are the IDs of the MapReduce jobs that it ran.
	Jobs []string
	Log  core.Log
}

// Doubt is a finding of Check that need not keep an action from running.
type Doubt struct{ error }

// Doubtf makes a Doubt.
func Doubtf(format string, args ...any) error { return Doubt{fmt.Errorf(format, args...)} }

// kind is one type of action.
type kind struct {
	// elements are those that it may hold.
	elements string
	// repeatable is set if starting again after an attempt that was lost cannot do anything twice.
	repeatable bool
	// errorCode is what Oozie reports for a failure.
	errorCode string
	check     func(*Runner, *Action) error
	run       func(*Runner, context.Context, *Action) error
}

const hadoopElements = "job-tracker resource-manager name-node launcher prepare job-xml configuration file archive "

// SubWorkflow is the type of action that package oozie runs itself.
const SubWorkflow = "sub-workflow"

var kinds = map[string]kind{
	"fs":         {"name-node job-xml configuration " + fileCommands, true, "FS006", checkFS, runFS},
	"hive":       {hadoopElements + "script query param argument", true, "JA018", checkHive, runHive},
	"hive2":      {hadoopElements + "jdbc-url password script query param argument", true, "JA018", checkHive, runHive},
	"map-reduce": {hadoopElements + "streaming pipes config-class", true, "JA018", checkMapReduce, runMapReduce},
	"pig":        {hadoopElements + "script param argument", false, "JA018", checkPig, runPig},
	"sqoop":      {hadoopElements + "command arg", false, "JA018", checkCommandLine, runCommandLine},
	"distcp":     {hadoopElements + "java-opts arg", false, "JA018", checkCommandLine, runCommandLine},
	"shell":      {hadoopElements + "exec argument env-var capture-output", false, "JA018", checkShell, runShell},
	"java":       {hadoopElements + "main-class java-opts java-opt arg capture-output", false, "JA018", checkJava, runJava},
	"ssh":        {"host command args arg capture-output", false, "SSH_FAILED", checkSSH, runSSH},
	"email":      {"to cc bcc subject body content_type attachment", false, "EM007", checkEmail, runEmail},
	SubWorkflow:  {elements: "app-path propagate-configuration configuration", repeatable: true, errorCode: "E0701"},
}

// IsRepeatable reports whether an attempt of a type whose outcome is unknown may start again unasked.
func IsRepeatable(actionType string) bool { return kinds[actionType].repeatable }

// ErrorCode is wf:errorCode of a failed action.
func ErrorCode(actionType string) string { return kinds[actionType].errorCode }

func (a *Action) kind() (kind, error) {
	k, known := kinds[a.Name]
	if !known {
		return k, fmt.Errorf("%s actions are not supported", a.Name)
	}
	err := errors.Join(a.Allow(k.elements), a.Child("prepare").Allow("delete mkdir"))
	if class := a.Settings["oozie.launcher.action.main.class"]; class != "" {
		err = errors.Join(err, fmt.Errorf("the Java class %s cannot run as the action's launcher", class))
	}
	return k, err
}

// Check reports all that would keep the action from running, joined. It changes nothing.
func (r *Runner) Check(a *Action) error {
	k, err := a.kind()
	if k.check == nil {
		return err
	}
	return errors.Join(err, checkFileCommands(a.Child("prepare").All()), k.check(r, a))
}

// Run does the action. One whose work is a commit has called Record in it.
func (r *Runner) Run(ctx context.Context, a *Action) error {
	k, err := a.kind()
	if err != nil {
		return err
	}
	if commands := a.Child("prepare").All(); commands != nil {
		if err := r.editFiles(ctx, a, commands, a.Fence); err != nil {
			return fmt.Errorf("prepare: %w", err)
		}
	}
	return k.run(r, ctx, a)
}

func isKnown(texts ...string) bool { return !strings.Contains(strings.Join(texts, ""), "${") }

// shipment is a <file> or an <archive>: a path of the DFS, and the name by which a program sees it.
type shipment struct{ path, name string }

func (s shipment) String() string { return s.path + "#" + s.name }

func (a *Action) shipments(element string) (all []shipment, _ error) {
	for _, text := range a.Texts(element) {
		for item := range strings.SplitSeq(text, ",") {
			written, name, linked := strings.Cut(strings.TrimSpace(item), "#")
			location, err := app.Locate(written, a.Folder)
			if err != nil {
				return nil, err
			}
			if !linked {
				name = path.Base(location)
			}
			all = append(all, shipment{location, name})
		}
	}
	return all, nil
}

// withLibraries adds what is in the application's lib folder, and in those of oozie.libpath, to its <file>s.
func (a *Action) withLibraries() ([]shipment, error) {
	files, err := a.shipments("file")
	for written := range strings.SplitSeq("lib,"+a.Job["oozie.libpath"], ",") {
		folder, _ := app.Locate(strings.TrimSpace(written), a.Folder)
		names, _ := a.Source.List(folder) // Oozie's own libraries are often named, and are not there.
		for _, name := range names {
			files = append(files, shipment{path.Join(folder, name), name})
		}
	}
	return files, err
}

// locateScript finds <script>, which is a path or the name of a <file>.
func (a *Action) locateScript() (string, error) {
	files, _ := a.shipments("file") // A bad one is refused where it is needed.
	for _, file := range files {
		if file.name == a.Text("script") {
			return file.path, nil
		}
	}
	location, _, _ := strings.Cut(a.Text("script"), "#")
	return app.Locate(location, a.Folder)
}

const maxScriptBytes = 16 << 20

// readScript fails with a Doubt if the script is not there yet.
func (a *Action) readScript() (string, error) {
	if a.Child("script") == nil {
		return "", errors.New("it needs a <script>")
	}
	if !isKnown(a.Text("script")) {
		return "", Doubtf("the script %s was not checked", a.Text("script"))
	}
	location, err := a.locateScript()
	if err != nil {
		return "", err
	}
	data, err := app.Read(a.Source, location, maxScriptBytes)
	if errors.Is(err, dfs.ErrNotFound) {
		err = Doubtf("the script %s does not exist", location)
	}
	return app.DecodeText(data), err
}

// assignments reads the NAME=VALUE of each child of a name.
func (a *Action) assignments(element string) (map[string]string, error) {
	values := map[string]string{}
	for _, text := range a.Texts(element) {
		name, value, assigns := strings.Cut(text, "=")
		if !assigns && isKnown(text) {
			return nil, fmt.Errorf("<%s> must be NAME=VALUE, not %q", element, text)
		}
		values[strings.TrimSpace(name)] = value
	}
	return values, nil
}

func (r *Runner) logOutput(a *Action, output string) {
	for line := range strings.Lines(output) {
		if line = strings.TrimRight(line, "\r\n"); line != "" {
			a.Log.Add(r.SQL.Clock.Now(), "%s", line)
		}
	}
}
