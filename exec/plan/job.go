// Package plan is the physical plan: plain data that the planner makes and tasks run.
package plan

// Job is a DAG of stages.
type Job struct{}
