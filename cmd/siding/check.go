package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/daemon"
	"github.com/siding-mq/siding/qmgr/maint"
)

func checkCommand() *cobra.Command {
	var salvage, backup string
	cmd := &cobra.Command{
		Use:   "check QM",
		Short: "Read all of a queue manager's store, or of a backup, and list any damage",
		Long: `Read all of a queue manager's store, and list any damage. It changes nothing, and
exits with 1 if it finds any. Of a running queue manager it reports the first only.`,
		Example: "  siding check QM1\n  siding check QM1 --salvage /srv/rescued\n  siding check QM1 --backup qm1.backup",
		Args:    operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := daemon.Locate(args[0])
			if err != nil {
				return err
			}
			meter := newProgressMeter(cmd, "Checking")
			defer meter.close()
			say := func(line string) {
				meter.clear()
				_, _ = fmt.Fprintln(cmd.OutOrStdout(), mqsc.Printable(line)) // the exit code says what matters
			}
			switch {
			case cmd.Flags().Changed("backup"):
				return checkBackup(folder, backup, say, meter.show)
			case cmd.Flags().Changed("salvage"):
				return salvageStore(folder, salvage, say, meter.show)
			}
			return checkStore(folder, say, meter.show)
		},
	}
	cmd.Flags().StringVar(&salvage, "salvage", "", "save what is readable of a stopped QM as a queue manager in the new home `DIR`")
	cmd.Flags().StringVar(&backup, "backup", "", "check the backup of QM in `FILE`, or with - on standard input, in place of its store")
	cmd.MarkFlagsMutuallyExclusive("salvage", "backup")
	return cmd
}

func checkStore(folder daemon.Folder, say func(string), progress maint.Progress) error {
	found, err := folder.Check(say, progress)
	switch {
	case err != nil:
		return fmt.Errorf("the check of %s failed: %w", folder.Name(), err)
	case found.Problems > 0:
		return fmt.Errorf("queue manager %s is damaged, and has %v that can be read; restore a backup, or run: siding check %[1]s --salvage DIR", folder.Name(), found.Tally)
	}
	say(fmt.Sprintf("Queue manager %s is sound, with %v.", folder.Name(), found.Tally))
	return nil
}

func salvageStore(folder daemon.Folder, home string, say func(string), progress maint.Progress) error {
	if home == "" {
		return errors.New("--salvage needs a folder to save to")
	}
	found, err := folder.Salvage(home, say, progress)
	if err != nil {
		return fmt.Errorf("%s was not salvaged: %w", folder.Name(), err)
	}
	say(fmt.Sprintf("Saved %s, with %v, in %s. To look at it, set SIDING_HOME to that and run: siding run %[1]s --isolated", folder.Name(), found.Tally, home))
	if found.Problems > 0 {
		return fmt.Errorf("queue manager %s is damaged; what a damaged file recorded may be missing from the copy, or undone in it", folder.Name())
	}
	return nil
}

func checkBackup(folder daemon.Folder, file string, say func(string), progress maint.Progress) error {
	in, err := openBackup(file)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	summary, err := maint.Verify(in, folder.Name(), progress)
	if err != nil {
		return fmt.Errorf("%s cannot be restored: %w", in.Name(), err)
	}
	say(fmt.Sprintf("The backup is sound: %s.", describeBackup(summary)))
	return nil
}
