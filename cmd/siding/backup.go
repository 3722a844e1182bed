package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/siding-mq/siding/qmgr/daemon"
	"github.com/siding-mq/siding/qmgr/maint"
)

// standardStream, in place of a file's name, means standard input or output.
const standardStream = "-"

func backupCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "backup QM FILE",
		Short: "Copy one moment of a queue manager, running or not, to a file",
		Long: `Copy one moment of a queue manager, running or not, to a file, or with - to standard
output. It holds the objects, users, persistent messages, certificates and cluster
key, so keep it as secret as those.`,
		Example: "  siding backup QM1 qm1.backup\n  siding backup QM1 - | gzip > qm1.backup.gz",
		Args:    operands(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := daemon.Locate(args[0])
			if err != nil {
				return err
			}
			meter := newProgressMeter(cmd, "Backing up")
			var summary maint.Summary
			write := func(out io.Writer) (err error) {
				summary, err = folder.Backup(out, meter.show)
				return err
			}
			report := cmd.OutOrStdout()
			switch {
			case args[1] != standardStream:
				err = maint.Save(args[1], replace, write)
			case term.IsTerminal(int(os.Stdout.Fd())):
				err = errors.New("a backup is not text; name a file, or redirect the output")
			default:
				report, err = cmd.ErrOrStderr(), write(cmd.OutOrStdout())
			}
			meter.close()
			if err != nil {
				return fmt.Errorf("%s was not backed up: %w", folder.Name(), err)
			}
			_, err = fmt.Fprintf(report, "Backed up %s.\n", describeBackup(summary))
			return err
		},
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "replace FILE if it exists, once the new backup is whole")
	return cmd
}

func restoreCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "restore QM FILE",
		Short: "Make a queue manager from its backup",
		Long: `Make a queue manager from its backup, which with - is read from standard input.
Nothing changes unless all of the backup is sound.`,
		Example: "  siding restore QM1 qm1.backup\n  gunzip < qm1.backup.gz | siding restore QM1 - --replace",
		Args:    operands(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := daemon.Locate(args[0])
			if err != nil {
				return err
			}
			in, err := openBackup(args[1])
			if err != nil {
				return err
			}
			defer func() { _ = in.Close() }()
			meter := newProgressMeter(cmd, "Restoring")
			summary, placed, err := folder.Restore(in, replace, meter.show)
			meter.close()
			if err != nil {
				return fmt.Errorf("%s was not restored: %w", folder.Name(), err)
			}
			text := fmt.Sprintf("Restored %s.\n", describeBackup(summary))
			if placed.Displaced != "" {
				text += fmt.Sprintf("The queue manager that was there is now in %s; remove that when you no longer need it.\n", placed.Displaced)
			}
			if placed.OtherKey {
				cmd.PrintErrln("siding: this home keeps its cluster.key, which is not the one in the backup; members that have that one will refuse", folder.Name())
			}
			_, err = io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "if QM exists and is stopped, move it aside")
	return cmd
}

func openBackup(name string) (*os.File, error) {
	if name != standardStream {
		return os.Open(name)
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, errors.New("a backup is not text; name a file, or redirect the input")
	}
	return os.Stdin, nil
}

func describeBackup(s maint.Summary) string {
	return fmt.Sprintf("%s as it was at %s, with %v", s.Name, s.Taken.Local().Format(time.RFC3339), s.Tally)
}
