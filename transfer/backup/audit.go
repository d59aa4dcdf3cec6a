package backup

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"skep/internal/audit"
	"skep/internal/journal"
	"skep/internal/rpc"
)

// auditFolder holds MASTER.FILE for each file of each master's audit log. They are plain copies, for people to read, and belong
// to no one backup.
const auditFolder = "audit/"

var masterID = regexp.MustCompile(`^[0-9A-Za-z-]+$`)

func isAuditName(name string) bool {
	rest, inFolder := strings.CutPrefix(name, auditFolder)
	master, file, _ := strings.Cut(rest, ".")
	return inFolder && masterID.MatchString(master) && audit.FileNames.MatchString(file)
}

// sendAuditLogs sends the files that have grown or are new. A master that is down does not cost the backup.
func (h Handler) sendAuditLogs(ctx context.Context, out frames, held map[string]string) error {
	for _, master := range h.FS.Journal().Members() {
		if err := h.sendAuditLog(ctx, out, held, master); err != nil {
			if err := out.send(frameWarning, fmt.Appendf(nil, "the audit log of master %s was not copied: %v", master.Address, err)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h Handler) sendAuditLog(ctx context.Context, out frames, held map[string]string, master journal.Member) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	node := h.FS.Journal().Node()
	sizes, err := audit.ListMethod.Call(ctx, node, master.Address, rpc.None{})
	if err != nil {
		return err
	}
	// The current file sorts last, so its copy is replaced only once the file that it has become is there.
	for _, file := range slices.Sorted(maps.Keys(sizes)) {
		name := auditFolder + master.ID + "." + file
		if file != audit.FileName && held[name] == fmt.Sprint(sizes[file]) {
			continue
		}
		data, err := audit.ReadMethod.Call(ctx, node, master.Address, file)
		if err != nil {
			return err
		}
		if err := out.plain(name, data); err != nil {
			return err
		}
	}
	return nil
}
