package sqoop

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skep/internal/codec"
	"skep/internal/journal"
)

const (
	jobPrefix = "sqoop/job/" // + name → savedJob
	jobFormat = 1
)

// savedJob is a tool with its options, and never a password.
type savedJob struct {
	Format  int     `cbor:"1,keyasint"`
	Tool    string  `cbor:"2,keyasint"`
	Options options `cbor:"3,keyasint"`

	key    string
	stored []byte
}

// advanceTo saves the next --last-value. It goes into the commit of the rows, so no run can repeat or miss any. The job may be nil.
func (j *savedJob) advanceTo(next string) func(*journal.Txn) error {
	return func(txn *journal.Txn) error {
		if j == nil || !j.Options.has("incremental") {
			return nil
		}
		if now, _ := txn.Get(j.key); !bytes.Equal(now, j.stored) {
			return errors.New("the job was run, changed or deleted meanwhile, so this run is dropped")
		}
		advanced := *j
		advanced.Options = maps.Clone(j.Options)
		advanced.Options["last-value"] = next
		txn.Put(j.key, codec.Encode(advanced))
		return nil
	}
}

// jobCommand is the arguments of the tool job.
type jobCommand struct {
	verb, name string
	// rest is what follows "--".
	rest []string
}

func parseJob(args []string) (c jobCommand, _ error) {
	if at := slices.Index(args, "--"); at >= 0 {
		args, c.rest = args[:at], args[at+1:]
	}
	args = slices.DeleteFunc(slices.Clone(args), func(word string) bool { return word == "--verbose" })
	switch {
	case slices.Equal(args, []string{"--list"}):
		return jobCommand{verb: "--list"}, nil
	case len(args) != 2 || !slices.Contains([]string{"--create", "--exec", "--show", "--delete"}, args[0]):
		return c, errors.New("job takes --create NAME -- TOOL OPTION..., --exec NAME, --show NAME, --delete NAME or --list")
	}
	if c.verb, c.name = args[0], args[1]; c.verb != "--create" {
		return c, options{}.add(c.rest)
	}
	_, _, err := parseTool(c.rest)
	return c, err
}

func (r *run) job(args []string) error {
	c, err := parseJob(args)
	if err = cmp.Or(err, r.mustAdminister("saved jobs")); err != nil {
		return err
	}
	if c.verb == "--create" {
		return r.createJob(c)
	}
	view, err := r.FS.Journal().Sync(r.ctx)
	if err != nil {
		return err
	}
	if c.verb == "--list" {
		fmt.Fprintln(r.call.Stdout, "Available jobs:")
		for key := range view.Scan(jobPrefix) {
			fmt.Fprintln(r.call.Stdout, "  "+strings.TrimPrefix(key, jobPrefix))
		}
		return nil
	}
	stored, found := view.Get(jobPrefix + c.name)
	job, err := codec.Decode[savedJob](stored)
	switch job.key, job.stored = jobPrefix+c.name, stored; {
	case !found:
		return fmt.Errorf("there is no saved job %s", c.name)
	case c.verb == "--delete":
		_, err = r.FS.Journal().Commit(r.ctx, journal.Batch{Writes: []journal.Write{{Key: job.key, Delete: true}}})
		return err
	case err != nil || job.Format != jobFormat:
		return fmt.Errorf("the job %s is in a format that this version of Skep does not read", c.name)
	case c.verb == "--show":
		r.showJob(c.name, job)
		return nil
	}
	r.saved, r.options = &job, maps.Clone(job.Options)
	if err := cmp.Or(r.add(c.rest), r.check(job.Tool)); err != nil {
		return err
	}
	return r.runTool(job.Tool)
}

func (r *run) showJob(name string, job savedJob) {
	fmt.Fprintf(r.call.Stdout, "Job: %s\nTool: %s\nOptions:\n----------------------------\n", name, job.Tool)
	for _, option := range slices.Sorted(maps.Keys(job.Options)) {
		shown, value := option, job.Options[option]
		if option == "last-value" {
			// Scripts look for Sqoop's name.
			shown = "incremental.last.value"
		} else if switchOptions[option] {
			value = "true"
		}
		fmt.Fprintf(r.call.Stdout, "%s = %s\n", shown, value)
	}
}

func (r *run) createJob(c jobCommand) error {
	tool, given, err := parseTool(c.rest)
	if err != nil {
		return err
	}
	if at, _ := parseURL(given["connect"]); at.Password != "" || strings.Contains(strings.ToLower(given["connect"]), "password=") {
		return errors.New("a saved job keeps no password: take it out of --connect, and use --password-file")
	}
	if given.has("password") {
		delete(given, "password")
		r.report("The password is not saved. Use --password-file, or give it at each run: job --exec %s -- -P", c.name)
	}
	return r.FS.Journal().Update(r.ctx, func(txn *journal.Txn) error {
		if _, taken := txn.Get(jobPrefix + c.name); taken {
			return fmt.Errorf("a job %s already exists", c.name)
		}
		txn.Put(jobPrefix+c.name, codec.Encode(savedJob{Format: jobFormat, Tool: tool, Options: given}))
		return nil
	})
}
