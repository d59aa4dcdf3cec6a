package dfs

import "slices"

// The owner and group of the root.
const (
	rootOwner = "skep"
	rootGroup = "supergroup"
)

// Principal is who an operation is for.
type Principal struct {
	Name   string
	Groups []string
	// Superuser passes every check of permissions.
	Superuser bool
}

// System is the principal of Skep's own work.
var System = Principal{Name: rootOwner, Superuser: true}

// Mode holds Unix permission bits.
type Mode uint16

// Access is some of the three bits of one class of users.
type Access Mode

// The kinds of access, the sticky bit, and the modes of new files and folders.
const (
	Read    Access = 4
	Write   Access = 2
	Execute Access = 1

	Sticky      Mode = 0o1000
	FileMode    Mode = 0o644
	FolderMode  Mode = 0o755
	PrivateMode Mode = 0o700
)

func (a Access) String() string {
	return [...]string{"NONE", "EXECUTE", "WRITE", "WRITE_EXECUTE", "READ", "READ_EXECUTE", "READ_WRITE", "ALL"}[a&7]
}

// Permissions returns the mode as ls prints it.
func (a Attributes) Permissions() string {
	text := []byte("-rwxrwxrwx")
	for bit := range 9 {
		if a.Mode&(1<<bit) == 0 {
			text[9-bit] = '-'
		}
	}
	if a.IsDir {
		text[0] = 'd'
	}
	if a.Mode&Sticky != 0 {
		text[9] = "Tt"[a.Mode&1]
	}
	return string(text)
}

// May refuses access that the mode does not give.
func (p Principal) May(access Access, to Status) error {
	granted := to.Mode
	if p.Name == to.Owner {
		granted >>= 6
	} else if slices.Contains(p.Groups, to.Group) {
		granted >>= 3
	}
	if p.Superuser || Access(granted)&access == access {
		return nil
	}
	return fail(ErrPermission, to.Path, `Permission denied: user=%s, access=%s, inode="%s":%s:%s:%s`,
		p.Name, access, to.Path, to.Owner, to.Group, to.Permissions())
}

func (p Principal) mustOwn(file Status) error {
	if p.Superuser || p.Name == file.Owner {
		return nil
	}
	return fail(ErrPermission, file.Path, "Permission denied: user=%s is not the owner of inode=%s", p.Name, file.Path)
}

// MustBeSuperuser refuses anyone else.
func (p Principal) MustBeSuperuser() error {
	if p.Superuser {
		return nil
	}
	return fail(ErrPermission, "", "Access denied for user %s. Superuser privilege is required", p.Name)
}

func (p Principal) mayUnlink(folder, child Status) error {
	if err := p.May(Write|Execute, folder); err != nil || folder.Mode&Sticky == 0 || p.Name == folder.Owner {
		return err
	}
	return p.mustOwn(child)
}
