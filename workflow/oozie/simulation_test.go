package oozie

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"skep/dfs"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/internal/seeds"
	"skep/workflow/action"
	"skep/workflow/app"
	"skep/workflow/core"
	"skep/workflow/internal/simulation"
	"skep/workflow/script"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Each action moves a folder, which fails if it is done twice.
var movingApplication = map[string]string{
	"coordinator.xml": `<coordinator-app name="c" frequency="${coord:hours(1)}" start="2025-01-01T00:00Z" end="2025-01-01T08:00Z" timezone="UTC">
		<controls><concurrency>2</concurrency><throttle>3</throttle></controls>
		<action><workflow><app-path>/app</app-path><configuration>
		<property><name>hour</name><value>${coord:formatTime(coord:nominalTime(), 'H')}</value></property></configuration></workflow></action></coordinator-app>`,
	"workflow.xml": `<workflow-app name="w"><start to="both"/><fork name="both"><path start="a"/><path start="b"/></fork>
		<action name="a"><fs><move source="/a/${hour}" target="/done/a${hour}"/></fs><ok to="met"/><error to="fail"/></action>
		<action name="b"><sub-workflow><app-path>child.xml</app-path><propagate-configuration/></sub-workflow><ok to="met"/><error to="fail"/></action>
		<join name="met" to="end"/><kill name="fail"><message/></kill><end name="end"/></workflow-app>`,
	"child.xml": `<workflow-app name="w"><start to="b"/>
		<action name="b"><fs><move source="/b/${hour}" target="/done/b${hour}"/></fs><ok to="end"/><error to="fail"/></action>
		<kill name="fail"><message/></kill><end name="end"/></workflow-app>`,
}

// Whatever crashes, and wherever the clock jumps, each nominal time has one action and one workflow, whose work lands once.
func TestSimulatedCrashes(t *testing.T) {
	seeds.Each(t, 10, func(t *testing.T, random *rand.Rand) {
		const hours = 8
		ctx, j, who := t.Context(), must(journal.OpenInMemory()), auth.Principal{Name: auth.Administrator, Admin: true}
		defer j.Close()
		files := must(dfs.OpenInMemory(j))
		defer files.Close()
		must(auth.NewUsers(j).Create(ctx, who, "password"))
		for name, text := range movingApplication {
			must(0, files.Create(ctx, dfs.System, "/app/"+name, strings.NewReader(text), dfs.CreateOptions{}))
		}
		must(0, files.Update(ctx, dfs.System, func(editor *dfs.Editor) error {
			for hour := range hours {
				must(0, editor.Mkdirs(fmt.Sprint("/a/", hour)))
				must(0, editor.Mkdirs(fmt.Sprint("/b/", hour)))
			}
			return editor.Mkdirs("/done")
		}))
		start := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
		world := &simulation.World{Journal: j, Random: random, Time: start}
		service := &Service{Journal: j, Clock: world, Actions: &action.Runner{SQL: script.Runner{Journal: j, Clock: world}, FS: files.FS}}
		world.Machines = service.Machines()
		id := must(service.Submit(ctx, who, app.Properties{app.CoordinatorPath: "/app"}, true))
		world.Run(t, start.Add(hours*time.Hour), 500)

		job := must(Find(j.View(), id))
		actions, workflows := must(job.Actions(j.View())), must(core.List[Job](j.View(), Workflow.prefix()))
		done := must(dfs.NewTree(j.View(), dfs.System).List("/done"))
		failed := slices.ContainsFunc(workflows, func(workflow *Job) bool { return workflow.Status != Succeeded })
		if job.Status != Succeeded || failed || len(actions) != hours || len(workflows) != 2*hours || len(done) != 2*hours {
			t.Fatalf("%s with %d actions, %d workflows and %d moves: %v", job.Status, len(actions), len(workflows), len(done), job.Log)
		}
	})
}
