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
}

var defaultScheduling = Scheduling{MaxRuns: 32, MailFrom: "skep@localhost"}

func (c *Scheduling) define(flags *pflag.FlagSet) {
	flags.IntVar(&c.MaxRuns, "max-runs", c.MaxRuns, "scheduled runs and workflow actions under way at once")
	flags.StringVar(&c.SMTP, "smtp", c.SMTP, "mail server, as smtp://[USER@]HOST[:PORT] or smtps://...; its password is $SKEP_SMTP_PASSWORD")
	flags.StringVar(&c.MailFrom, "mail-from", c.MailFrom, "sender of alerts and other email")
	flags.StringSliceVar(&c.Webhooks, "webhooks", c.Webhooks, "URLs at or below which every user may have alerts sent")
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
