package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"skep/internal/datadir"
	"skep/server/toolcall"
	"skep/transfer/backup"
)

func newBackupCommand() *cobra.Command {
	var t target
	var keep int
	var verify bool
	command := &cobra.Command{
		Use:   "backup FOLDER",
		Short: "Back up a running warehouse to a folder of this machine, or to S3",
		Long: "Back up a running warehouse, as of one commit, to a folder of this machine or to S3.\n\n" +
			"Each run adds a backup to the folder, and copies only the data that the folder lacks.",
		Example: "  skep backup --data skep-data /mnt/backups/skep\n  skep backup --server https://master:9870 --keep 14 s3://backups/skep",
		Args:    cobra.ExactArgs(1),
	}
	t.addFlags(command)
	command.Flags().IntVar(&keep, "keep", 0, "afterwards, delete all but this cluster's newest `N` backups in the folder (default: keep all)")
	command.Flags().BoolVar(&verify, "verify", false, "first read the data that the folder has, and copy again what is damaged")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx, stop := untilStopped(command)
		defer stop()
		defer func() { err = described(cmp.Or(err, t.close())) }()
		place, err := backup.NewPlace(args[0])
		if err != nil {
			return err
		}
		if keep < 0 {
			return errors.New("--keep cannot be negative")
		}
		// A slip of the path would otherwise back up a new, empty warehouse, and --keep would then delete the real backups.
		if data := cmp.Or(t.data, defaultData); t.remote() == "" && !datadir.Exists(data) {
			return fmt.Errorf("%s is not a data folder: give --data or --server", data)
		}
		client, err := t.fileClient(ctx)
		if err != nil {
			return err
		}
		taken, err := backup.Take(ctx, client, place, verify)
		for _, name := range taken.Damaged {
			fmt.Fprintf(command.ErrOrStderr(), "%s/%s was damaged\n", place, name)
		}
		for _, warning := range taken.Warnings {
			fmt.Fprintln(command.ErrOrStderr(), "Warning:", warning)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "Backup %s is in %s: %d blocks of %d bytes. Copied %d new blocks of %d bytes.\n",
			taken.Name, place, taken.Blocks, taken.Bytes, taken.NewBlocks, taken.NewBytes)
		if keep > 0 {
			var removed int
			if removed, err = place.Prune(ctx, taken, keep); err == nil && removed > 0 {
				fmt.Fprintf(command.OutOrStdout(), "Deleted %d older backup(s).\n", removed)
			}
		}
		return err
	}
	return command
}

// described puts an error's detail and hint into its message.
func described(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(toolcall.Describe(err))
}

func newRestoreCommand() *cobra.Command {
	var data, name string
	var list bool
	command := &cobra.Command{
		Use:     "restore FOLDER",
		Short:   "Make a new data folder from a backup",
		Long:    "Make a new data folder from a backup. It is a new cluster of one, with the same users, and its schedules are suspended.",
		Example: "  skep restore --list /mnt/backups/skep\n  skep restore --data new-data s3://backups/skep",
		Args:    cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&data, "data", defaultData, "the data `folder` to make, which must be empty or missing")
	command.Flags().StringVar(&name, "backup", "", "the `name` of the backup (default: the newest)")
	command.Flags().BoolVar(&list, "list", false, "only list the backups, oldest first")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx, stop := untilStopped(command)
		defer stop()
		defer func() { err = described(err) }()
		place, err := backup.NewPlace(args[0])
		if err != nil {
			return err
		}
		names, err := place.Backups(ctx)
		if len(names) == 0 || err != nil {
			return cmp.Or(err, fmt.Errorf("%s holds no backup", place))
		}
		if list {
			_, err = fmt.Fprintln(command.OutOrStdout(), strings.Join(names, "\n"))
			return err
		}
		name = cmp.Or(name, names[len(names)-1])
		if err = backup.Restore(ctx, place, name, data); err == nil {
			fmt.Fprintf(command.OutOrStdout(), "Restored backup %s into %s. Its schedules are suspended. Start it with skep serve --data %[2]s\n", name, data)
		}
		return err
	}
	return command
}
