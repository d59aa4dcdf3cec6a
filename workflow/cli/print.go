package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"skep/workflow/el"
	"skep/workflow/rest"
)

var ruler = strings.Repeat("-", 132)

func (c *Command) time(t rest.Time) string {
	zone, layout := time.FixedZone("GMT", 0), "2006-01-02 15:04 MST"
	if chosen, err := el.Zone(c.options["timezone"]); err == nil {
		zone = chosen
	} else if c.has("localtime") {
		zone = time.Local
	}
	if c.has("verbose") {
		layout = "2006-01-02 15:04:05 MST"
	}
	if time.Time(t).IsZero() {
		return ""
	}
	return time.Time(t).In(zone).Format(layout)
}

// fields prints labels and values, which come by turns.
func (c *Command) fields(width int, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		fmt.Fprintf(c.out, "%-*s: %s\n", width, pairs[i], cmp.Or(pairs[i+1], "-"))
	}
}

// table prints rows at the widths of Oozie's columns, with a ruler after each. Scripts cut them at blanks, so one always follows.
func (c *Command) table(widths []int, rows ...[]string) {
	for _, row := range rows {
		for i, cell := range row {
			fmt.Fprintf(c.out, "%-*s ", widths[i]-1, cmp.Or(cell, "-"))
		}
		fmt.Fprintf(c.out, "\n%s\n", ruler)
	}
}

func (c *Command) heading(label, id string) { fmt.Fprintf(c.out, "%s : %s\n%s\n", label, id, ruler) }

func (c *Command) printWorkflow(w rest.Workflow) {
	c.heading("Job ID", w.ID)
	c.fields(14, "Workflow Name", w.AppName, "App Path", w.AppPath, "Status", string(w.Status), "Run", strconv.Itoa(w.Run), "User", w.User,
		"Group", string(w.Group), "Created", c.time(w.CreatedTime), "Started", c.time(w.StartTime), "Last Modified", c.time(w.LastModTime),
		"Ended", c.time(w.EndTime), "CoordAction ID", string(w.ParentID))
	if len(w.Actions) == 0 {
		return
	}
	fmt.Fprintf(c.out, "\nActions\n%s\n", ruler)
	widths := []int{78, 10, 23, 11, 10}
	c.table(widths, []string{"ID", "Status", "Ext ID", "Ext Status", "Err Code"})
	for _, n := range w.Actions {
		if c.table(widths, []string{n.ID, string(n.Status), string(n.ExternalID), string(n.ExternalStatus), string(n.ErrorCode)}); c.has("verbose") && n.ErrorMessage != "" {
			fmt.Fprintf(c.out, "%s\n%s\n", n.ErrorMessage, ruler)
		}
	}
}

func (c *Command) printNode(n rest.Node) {
	c.heading("ID", n.ID)
	c.fields(18, "Error Code", string(n.ErrorCode), "Error Message", string(n.ErrorMessage), "External ID", string(n.ExternalID),
		"External Status", string(n.ExternalStatus), "Name", n.Name, "Retries", strconv.Itoa(n.UserRetryCount), "Type", n.Type,
		"Started", c.time(n.StartTime), "Status", string(n.Status), "Ended", c.time(n.EndTime))
	fmt.Fprintln(c.out, ruler)
}

func (c *Command) printCoordinator(j rest.Coordinator) {
	c.heading("Job ID", j.ID)
	c.fields(12, "Job Name", j.Name, "App Path", j.Path, "Status", string(j.Status), "Start Time", c.time(j.StartTime), "End Time", c.time(j.EndTime),
		"Pause Time", c.time(j.PauseTime), "Concurrency", strconv.Itoa(j.Concurrency))
	fmt.Fprintln(c.out, ruler)
	widths := []int{43, 10, 37, 10, 21, 21}
	c.table(widths, []string{"ID", "Status", "Ext ID", "Err Code", "Created", "Nominal Time"})
	for _, a := range j.Actions {
		c.table(widths, []string{a.ID, string(a.Status), string(a.ExternalID), string(a.ErrorCode), c.time(a.CreatedTime), c.time(a.NominalTime)})
		if detail := cmp.Or(string(a.ErrorMessage), a.Missing); c.has("verbose") && detail != "" {
			fmt.Fprintf(c.out, "%s\n%s\n", detail, ruler)
		}
	}
}

func (c *Command) printAction(a rest.Action) {
	c.heading("ID", a.ID)
	firstMissing, _, _ := strings.Cut(a.Missing, "#")
	c.fields(21, "Action Number", strconv.Itoa(a.Number), "Error Code", string(a.ErrorCode), "Error Message", string(a.ErrorMessage),
		"External ID", string(a.ExternalID), "Job ID", a.JobID, "Created", c.time(a.CreatedTime), "Nominal Time", c.time(a.NominalTime),
		"Status", string(a.Status), "Last Modified", c.time(a.ModifiedTime), "First Missing Dependency ", firstMissing)
	fmt.Fprintln(c.out, ruler)
}

func (c *Command) printBundle(b rest.Bundle) {
	c.heading("Job ID", b.ID)
	c.fields(9, "Job Name", b.Name, "App Path", b.Path, "Status", string(b.Status), "Kickoff time ", c.time(b.KickoffTime))
	fmt.Fprintln(c.out, ruler)
	widths := []int{41, 15, 5, 13, 24, 24}
	c.table(widths, []string{"Job ID", "Status", "Freq", "Unit", "Started", "Next Materialized"})
	for _, j := range b.Coordinators {
		c.table(widths, []string{j.ID, string(j.Status), j.Frequency, j.TimeUnit, c.time(j.StartTime), c.time(j.NextTime)})
	}
}

func (c *Command) printJobs(jobs rest.Jobs) {
	var rows [][]string
	widths, header := []int{41, 13, 10, 10, 10, 24, 24}, []string{"Job ID", "App Name", "Status", "User", "Group", "Started", "Ended"}
	for _, w := range jobs.Workflows {
		rows = append(rows, []string{w.ID, w.AppName, string(w.Status), w.User, string(w.Group), c.time(w.StartTime), c.time(w.EndTime)})
	}
	for _, j := range jobs.Coordinators {
		widths, header = []int{41, 15, 10, 5, 13, 24, 24}, []string{"Job ID", "App Name", "Status", "Freq", "Unit", "Started", "Next Materialized"}
		rows = append(rows, []string{j.ID, j.Name, string(j.Status), j.Frequency, j.TimeUnit, c.time(j.StartTime), c.time(j.NextTime)})
	}
	for _, b := range jobs.Bundles {
		widths, header = []int{41, 15, 10, 21, 21, 13, 13}, []string{"Job ID", "Bundle Name", "Status", "Kickoff", "Created", "User", "Group"}
		rows = append(rows, []string{b.ID, b.Name, string(b.Status), c.time(b.KickoffTime), c.time(b.CreatedTime), b.User, string(b.Group)})
	}
	if rows == nil {
		fmt.Fprintln(c.out, "No Jobs match your criteria!")
		return
	}
	c.table(widths, append([][]string{header}, rows...)...)
}
