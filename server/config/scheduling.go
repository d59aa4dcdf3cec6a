package config

import (
	"errors"
	"os"

	"github.com/spf13/pflag"

	"skep/workflow/alert"
)

// Scheduling holds the settings of scheduled queries and Oozie's jobs.
type Scheduling struct {
	MaxRuns        int
	SMTP, MailFrom string
	Webhooks       []string

	OozieRetryMax   int
	IdentityClasses []string
	SSHConfig       string
}

var defaultScheduling = Scheduling{MaxRuns: 32, MailFrom: "skep@localhost", OozieRetryMax: 3}

// AllIdentityClasses adds the two that Oozie's own tutorial uses to those of the setting.
func (c *Scheduling) AllIdentityClasses() []string {
	return append([]string{"org.apache.oozie.example.SampleMapper", "org.apache.oozie.example.SampleReducer"}, c.IdentityClasses...)
}

func (c *Scheduling) define(flags *pflag.FlagSet) {
	flags.IntVar(&c.MaxRuns, "max-runs", c.MaxRuns, "scheduled runs and workflow actions under way at once")
	flags.StringVar(&c.SMTP, "smtp", c.SMTP, "mail server, as smtp://[USER@]HOST[:PORT] or smtps://...; its password is $SKEP_SMTP_PASSWORD")
	flags.StringVar(&c.MailFrom, "mail-from", c.MailFrom, "sender of alerts and other email")
	flags.StringSliceVar(&c.Webhooks, "webhooks", c.Webhooks, "URLs at or below which every user may have alerts sent")
	flags.IntVar(&c.OozieRetryMax, "oozie-retry-max", c.OozieRetryMax, "the most that a workflow action's retry-max counts for")
	flags.StringSliceVar(&c.IdentityClasses, "identity-classes", c.IdentityClasses, "Java mappers and reducers that pass their input on unchanged")
	flags.StringVar(&c.SSHConfig, "ssh-config", c.SSHConfig, "file on the workers that ssh actions use in place of ~/.ssh/config")
}

// Sender is how alerts leave.
func (c *Scheduling) Sender() alert.Sender {
	return alert.Sender{SMTP: c.SMTP, SMTPPassword: os.Getenv("SKEP_SMTP_PASSWORD"), From: c.MailFrom, Webhooks: c.Webhooks}
}

func (c *Scheduling) check() error {
	if c.MaxRuns < 1 {
		return errors.New("max-runs must be positive")
	}
	return c.Sender().Check()
}
