package action

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"skep/workflow/alert"
	"skep/workflow/app"
)

const maxAttachedBytes = 32 << 20

// SplitList reads a list that has commas between its items.
func SplitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// checkEmail only doubts a server without mail: most email is on a path that a run which succeeds does not take.
func checkEmail(r *Runner, a *Action) error {
	switch {
	case a.Child("to") == nil:
		return errors.New("it needs a <to>")
	case r.Sender.SMTP == "":
		return Doubtf("it will fail if it is reached: the server was started without --smtp")
	}
	return nil
}

func runEmail(r *Runner, ctx context.Context, a *Action) error {
	mail := alert.Mail{
		To: SplitList(a.Text("to")), CC: SplitList(a.Text("cc")), BCC: SplitList(a.Text("bcc")),
		Subject: a.Text("subject"), Body: a.Text("body"), HTML: strings.HasPrefix(a.Text("content_type"), "text/html"),
	}
	attached := 0
	for _, written := range SplitList(a.Text("attachment")) {
		location, err := app.Locate(written, a.Folder)
		if err != nil {
			return err
		}
		data, err := app.Read(a.Source, location, maxAttachedBytes)
		if err != nil {
			return err
		}
		if attached += len(data); attached > maxAttachedBytes {
			return fmt.Errorf("the attachments take more than %d MiB", maxAttachedBytes>>20)
		}
		mail.Attachments = append(mail.Attachments, alert.Attachment{Name: path.Base(location), Data: data})
	}
	return r.Sender.Send(ctx, mail)
}
