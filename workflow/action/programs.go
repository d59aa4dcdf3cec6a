package action

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"skep/dfs"
	"skep/exec/program"
	"skep/internal/codec"
	"skep/mrruntime"
	"skep/workflow/app"
)

func checkShell(_ *Runner, a *Action) error {
	_, err := a.assignments("env-var")
	if a.Text("exec") == "" {
		err = errors.New("it needs an <exec>")
	}
	return errors.Join(err, program.Authorize(a.User, "shell actions"))
}

func runShell(r *Runner, ctx context.Context, a *Action) error {
	if err := checkShell(r, a); err != nil {
		return err
	}
	files, err := a.withLibraries()
	if err != nil {
		return err
	}
	// Oozie takes the last part of a path, and so finds the <file> of that name.
	command := a.Text("exec")
	for _, file := range files {
		if strings.HasSuffix(command, "/"+file.name) {
			command = file.name
		}
	}
	return r.launch(ctx, a, files, launch{Args: append([]string{command}, a.Texts("argument")...), Env: a.Texts("env-var")})
}

// checkJava looks for the main class in the jars that the action ships.
func checkJava(_ *Runner, a *Action) error {
	class, denied := a.Text("main-class"), program.Authorize(a.User, "java actions")
	if !isKnown(append(a.Texts("file"), class)...) || a.Child("archive") != nil {
		return errors.Join(denied, Doubtf("the Java class %s was not looked for", class))
	}
	files, err := a.withLibraries()
	for _, file := range files {
		if code, found := readClass(a.Source, file, class); found && bytes.Contains(code, []byte("org/apache/hadoop/")) {
			return errors.Join(denied, Doubtf("the Java class %s uses Hadoop's libraries, which Skep does not supply", class))
		} else if found {
			return denied
		}
	}
	return errors.Join(denied, err, fmt.Errorf("the Java class %s is in no jar of the application", class))
}

func readClass(source app.Source, jar shipment, class string) (code []byte, found bool) {
	if !strings.HasSuffix(jar.name, ".jar") {
		return nil, false
	}
	file, err := source.Open(jar.path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, false
	}
	entry, err := archive.Open(strings.ReplaceAll(class, ".", "/") + ".class")
	if err != nil {
		return nil, false
	}
	code, err = io.ReadAll(io.LimitReader(entry, maxScriptBytes))
	return code, err == nil
}

func runJava(r *Runner, ctx context.Context, a *Action) error {
	files, err := a.withLibraries()
	archives, archivesErr := a.shipments("archive")
	if err = errors.Join(err, archivesErr, program.Authorize(a.User, "java actions")); err != nil {
		return err
	}
	classPath := []string{".", "*"}
	for _, archive := range archives {
		classPath = append(classPath, archive.name, archive.name+"/*")
	}
	args := []string{"java", "-cp", strings.Join(classPath, ":"), "-Doozie.action.output.properties=" + outputFile, "-Doozie.action.conf.xml=" + settingsFile}
	args = append(append(args, strings.Fields(a.Text("java-opts"))...), a.Texts("java-opt")...)
	return r.launch(ctx, a, files, launch{Args: append(append(args, a.Text("main-class")), a.Texts("arg")...), FromFile: true})
}

func checkSSH(_ *Runner, a *Action) error {
	if a.Text("host") == "" || a.Text("command") == "" {
		return errors.New("it needs a <host> and a <command>")
	}
	return program.Authorize(a.User, "ssh actions")
}

// runSSH leaves <args> to the remote shell, and quotes each <arg>.
func runSSH(r *Runner, ctx context.Context, a *Action) error {
	if err := checkSSH(r, a); err != nil {
		return err
	}
	command := a.Texts("command", "args")
	for _, arg := range a.Texts("arg") {
		command = append(command, "'"+strings.ReplaceAll(arg, "'", `'\''`)+"'")
	}
	args := []string{"ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=30"}
	if r.SSHConfig != "" {
		args = append(args, "-F", r.SSHConfig)
	}
	return r.launch(ctx, a, nil, launch{Args: append(args, "--", a.Text("host"), strings.Join(command, " "))})
}

// launch runs a program in a task that is neither retried nor speculated.
func (r *Runner) launch(ctx context.Context, a *Action, files []shipment, l launch) error {
	archives, err := a.shipments("archive")
	if err != nil {
		return err
	}
	snapshot, err := r.FS.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	for i, shipped := range append(files, archives...) {
		file, err := program.Find(r.FS, snapshot, dfs.As(a.User), shipped.String(), i >= len(files))
		if err != nil {
			return err
		}
		l.Files = append(l.Files, file)
	}
	job, _, _ := strings.Cut(a.ID, "@")
	l.Env = append([]string{"OOZIE_JOB_ID=" + job, "OOZIE_ACTION_ID=" + a.ID, "OOZIE_ACTION_CONF_XML=" + settingsFile, "HADOOP_USER_NAME=" + a.User.Name}, l.Env...)
	l.Settings, l.Captures = a.Settings, a.Child("capture-output") != nil
	outcome, err := r.runTask(ctx, a, l)
	if err != nil {
		return err
	}
	if r.logOutput(a, outcome.Log); outcome.Error != "" {
		return errors.New(outcome.Error)
	}
	a.Data, err = app.ParseProperties(outcome.Captured)
	return err
}

func (r *Runner) runTask(ctx context.Context, a *Action, l launch) (outcome, error) {
	queue := strings.TrimPrefix(cmp.Or(a.Settings["mapreduce.job.queuename"], a.Settings["mapred.job.queue.name"]), "root.")
	job, err := r.Cluster.Start(ctx, mrruntime.JobSpec{Name: a.Name + " " + a.ID, User: a.User.Name, Queue: queue, Kind: KindName, Payload: codec.Encode(l)})
	if err != nil {
		return outcome{}, err
	}
	defer job.Close()
	a.Jobs = []string{job.ID()}
	result, err := job.Wait(job.Add(mrruntime.StageSpec{Name: "Action", Tasks: make([]mrruntime.TaskSpec, 1), SideEffects: true}))
	if err != nil {
		return outcome{}, err
	}
	ended, err := codec.Decode[outcome](result.Reports[0])
	if ended.Error != "" {
		job.Fail(errors.New(ended.Error))
	}
	return ended, err
}
