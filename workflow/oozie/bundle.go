package oozie

import (
	"context"

	"skep/workflow/core"
)

// bundles is the machine of bundles, whose coordinators are made when they are submitted.
type bundles struct{}

func (bundles) Prefix() string { return Bundle.prefix() }

func (bundles) Work(context.Context, core.Task) {}

func (bundles) Step(step *core.Step) error {
	return stepJob(step, func(s stepper) error {
		job := s.job
		if job.Status == Prep && !job.Start.IsZero() && step.Reached(job.Start) {
			return s.start(job)
		}
		members, err := job.Coordinators(s)
		if err != nil {
			return err
		}
		var statuses []Status
		for _, member := range members {
			if !member.Status.HasEnded() {
				// A bundle that has ended goes on if one of its coordinators is rerun.
				step.Reached(job.Pause)
				job.Stopped = false
				s.settle(job)
				return nil
			}
			statuses = append(statuses, member.Status)
		}
		if !job.Stopped {
			s.setStatus(job, outcomeOf(statuses))
		}
		return nil
	})
}
