package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	netmail "net/mail"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"skep/dfs"
	"skep/internal/auth"
	"skep/sql/sqlerr"
)

const (
	sendTimeout = 30 * time.Second
	maxTargets  = 100
)

// Sender is the administrator's settings for reaching other hosts.
type Sender struct {
	// SMTP is smtp://[user@]host[:port] or smtps://..., or "" if there is no mail server.
	SMTP, SMTPPassword, From string
	// Webhooks are the addresses at or below which every user may have alerts sent.
	Webhooks []string
}

// Mail is one message.
type Mail struct {
	To, CC, BCC   []string
	Subject, Body string
	HTML          bool
	Attachments   []Attachment
}

// Attachment is a file in a message.
type Attachment struct {
	Name string
	Data []byte
}

// Check refuses settings that cannot work.
func (s Sender) Check() error {
	for _, address := range s.Webhooks {
		if _, err := parseWebhook(address); err != nil {
			return err
		}
	}
	if s.SMTP == "" {
		return nil
	}
	_, err := s.mailClient()
	return errors.Join(err, checkEmail(s.From))
}

// Authorize refuses targets that are not valid, that cannot be reached with these settings, or that the user may not reach.
func (s Sender) Authorize(who auth.Principal, targets Targets) error {
	addresses := slices.Concat(targets.Webhooks, targets.Pings)
	if len(targets.Emails)+len(addresses) > maxTargets {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "an alert may have at most %d targets", maxTargets)
	}
	for _, address := range targets.Emails {
		if err := checkEmail(address); err != nil {
			return err
		}
		if s.SMTP == "" {
			return errNoMailServer
		}
	}
	for _, address := range addresses {
		target, err := parseWebhook(address)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(s.Webhooks, func(allowed string) bool { return isBelow(target, allowed) }) {
			continue
		}
		if err := auth.Authorize(who, auth.Administer, auth.Object{Name: "a webhook at " + target.Host}); err != nil {
			return sqlerr.From(err).WithHint("The server's --webhooks lists the addresses that every user may call.")
		}
	}
	return nil
}

var errNoMailServer = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the server cannot send email: it was started without --smtp")

func checkEmail(address string) error {
	if _, err := netmail.ParseAddress(address); err != nil {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%q is not an email address", address)
	}
	return nil
}

func parseWebhook(address string) (*url.URL, error) {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a webhook must be an http:// or https:// address")
	}
	return target, nil
}

func isBelow(target *url.URL, allowed string) bool {
	base, err := parseWebhook(allowed)
	return err == nil && target.Scheme == base.Scheme && strings.EqualFold(target.Host, base.Host) &&
		dfs.Within(path.Clean("/"+target.Path), path.Clean("/"+base.Path))
}

// Shown is a target without the parts of a webhook's address that may be secret.
func (a *Alert) Shown() string {
	if target, err := parseWebhook(a.Target); a.Channel != Email && err == nil {
		return target.Scheme + "://" + target.Host
	}
	return a.Target
}

func (s Sender) deliver(ctx context.Context, a *Alert) error {
	text := strings.TrimSpace(a.Summary + "\n\n" + a.Detail)
	if a.Channel == Email {
		return s.Send(ctx, Mail{To: []string{a.Target}, Subject: "[skep] " + a.Summary, Body: text + "\n"})
	}
	method, body := http.MethodGet, []byte(nil)
	if a.Channel == Webhook {
		method = http.MethodPost
		body, _ = json.Marshal(map[string]string{ // Strings always encode.
			"id": a.ID, "event": a.Kind, "source": a.Source, "owner": a.Owner, "nominal_time": a.Nominal.UTC().Format(time.RFC3339),
			"summary": a.Summary, "detail": a.Detail, "text": chatEscapes.Replace(text),
		})
	}
	request, err := http.NewRequestWithContext(ctx, method, a.Target, bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	request.Header.Set("Content-Type", "application/json")
	// A redirect would lead out of what the administrator has allowed.
	client := http.Client{Timeout: sendTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	if response.Body.Close(); response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %s", response.Status)
	}
	return nil
}

// chatEscapes keeps an error's text from being read as a chat's markup, such as <!channel>.
var chatEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func withoutAddress(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (s Sender) mailClient() (*mail.Client, error) {
	server, err := url.Parse(s.SMTP)
	if err != nil || server.Hostname() == "" || server.Scheme != "smtp" && server.Scheme != "smtps" {
		return nil, errors.New("smtp must be smtp://[USER@]HOST[:PORT] or smtps://[USER@]HOST[:PORT]")
	}
	options := []mail.Option{mail.WithTimeout(sendTimeout), mail.WithTLSPolicy(mail.TLSOpportunistic)}
	if server.Scheme == "smtps" {
		options = append(options, mail.WithSSLPort(false))
	}
	if port, err := strconv.Atoi(server.Port()); err == nil {
		options = append(options, mail.WithPort(port))
	}
	if server.User != nil {
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(server.User.Username()), mail.WithPassword(s.SMTPPassword))
	}
	return mail.NewClient(server.Hostname(), options...)
}

// Send hands a message to the mail server.
func (s Sender) Send(ctx context.Context, m Mail) error {
	if s.SMTP == "" {
		return errNoMailServer
	}
	client, err := s.mailClient()
	if err != nil {
		return err
	}
	message, kind := mail.NewMsg(), mail.TypeTextPlain
	if m.HTML {
		kind = mail.TypeTextHTML
	}
	message.Subject(strings.Join(strings.Fields(m.Subject), " "))
	message.SetBodyString(kind, m.Body)
	err = errors.Join(message.From(s.From), message.To(m.To...), message.Cc(m.CC...), message.Bcc(m.BCC...))
	for _, file := range m.Attachments {
		err = errors.Join(err, message.AttachReader(file.Name, bytes.NewReader(file.Data)))
	}
	if err != nil {
		return err
	}
	return client.DialAndSendWithContext(ctx, message)
}
