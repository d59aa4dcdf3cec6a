package dfs

import (
	"cmp"
	"slices"

	"skep/internal/codec"
)

func (e *Editor) amend(action, name string, change func(trail, *Status) error) error {
	way, err := e.find(name)
	if err != nil {
		return err
	}
	status := way.last()
	if err := e.checkWritable(action, way.path); err != nil {
		return err
	}
	if err := change(way, &status); err != nil {
		return err
	}
	e.save(way, status.Attributes)
	return nil
}

// SetMode changes the permissions of a path that the principal owns.
func (e *Editor) SetMode(name string, mode Mode) error {
	return e.amend("set permission for", name, func(_ trail, status *Status) error {
		status.Mode = mode & (Sticky | 0o777)
		return e.who.mustOwn(*status)
	})
}

// SetOwner changes the owner, the group or both; an empty one stays. Only a superuser gives a file away.
func (e *Editor) SetOwner(name, owner, group string) error {
	return e.amend("set owner for", name, func(_ trail, status *Status) error {
		if err := e.who.mustOwn(*status); err != nil {
			return err
		}
		if owner != "" && owner != status.Owner || group != "" && group != status.Group && !slices.Contains(e.who.Groups, group) {
			if err := e.who.MustBeSuperuser(); err != nil {
				return err
			}
		}
		status.Owner, status.Group = cmp.Or(owner, status.Owner), cmp.Or(group, status.Group)
		return nil
	})
}

// SetTimes changes the times, in milliseconds; a negative one stays.
func (e *Editor) SetTimes(name string, modified, accessed int64) error {
	return e.amend("set times for", name, func(_ trail, status *Status) error {
		if modified >= 0 {
			status.Modified = modified
			e.txn.Delete(status.ID.key(modifiedPrefix))
		}
		if accessed >= 0 {
			status.Accessed = accessed
		}
		return e.who.May(Write, *status)
	})
}

// SetReplication changes a file's target. Its replicas follow in the background.
func (e *Editor) SetReplication(name string, replication int) error {
	if replication < 1 || replication > MaxReplication {
		return fail(ErrInvalid, name, "replication must be between 1 and %d, not %d", MaxReplication, replication)
	}
	return e.amend("set replication for", name, func(way trail, file *Status) error {
		if file.IsDir {
			return failAt(ErrIsDirectory, file.Path)
		}
		if err := e.who.May(Write, *file); err != nil {
			return err
		}
		before := file.space()
		file.Layout.Replication = replication
		for _, extent := range file.Content {
			record, _, err := load[blockRecord](e.txn, blockKey(extent.ID))
			if err != nil {
				return err
			}
			record.Replication = replication
			e.txn.Put(blockKey(extent.ID), codec.Encode(record))
		}
		return e.charge(way.found, Usage{Space: file.space() - before})
	})
}

// SetQuota limits a folder. In each field, zero lifts the limit and a negative number leaves it.
func (e *Editor) SetQuota(name string, quota Usage) error {
	if err := e.who.MustBeSuperuser(); err != nil {
		return err
	}
	return e.amend("set quota for", name, func(_ trail, folder *Status) error {
		if !folder.IsDir {
			return failAt(ErrNotDirectory, folder.Path)
		}
		if quota.Names >= 0 {
			folder.Quota.Names = quota.Names
		}
		if quota.Space >= 0 {
			folder.Quota.Space = quota.Space
		}
		if folder.Quota == (Usage{}) {
			e.txn.Delete(folder.ID.key(usagePrefix))
			return nil
		}
		summary, err := e.Summarize(*folder)
		e.txn.Put(folder.ID.key(usagePrefix), codec.Encode(summary.usage()))
		return err
	})
}

func hasQuota(folders []Status) bool {
	return slices.ContainsFunc(folders, func(folder Status) bool { return folder.Quota != Usage{} })
}

// charge adds to the usage of the folders that have a quota. Only growth is refused.
func (e *Editor) charge(folders []Status, change Usage) error {
	for _, folder := range folders {
		quota, key := folder.Quota, folder.ID.key(usagePrefix)
		if quota == (Usage{}) {
			continue
		}
		used, _, err := load[Usage](e.txn, key)
		used = Usage{used.Names + change.Names, used.Space + change.Space}
		switch {
		case err != nil:
			return err
		case change.Names > 0 && quota.Names > 0 && used.Names > quota.Names:
			return fail(ErrNameQuota, folder.Path, "The NameSpace quota (directories and files) of directory %s is exceeded: quota=%d file count=%d",
				folder.Path, quota.Names, used.Names)
		case change.Space > 0 && quota.Space > 0 && used.Space > quota.Space:
			return fail(ErrSpaceQuota, folder.Path, "The DiskSpace quota of %s is exceeded: quota = %d B but diskspace consumed = %d B",
				folder.Path, quota.Space, used.Space)
		}
		e.txn.Put(key, codec.Encode(used))
	}
	return nil
}
