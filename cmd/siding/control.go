package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/qmgr/daemon"
)

func createCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "create QM",
		Short: "Create a queue manager without starting it",
		Long: `Create a queue manager's folder, and the cluster key if there is none, so that
certificates and users can be put in place before its first start.`,
		Args: operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := daemon.Locate(args[0])
			if err != nil {
				return err
			}
			if err := folder.Create(); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Queue manager %s created in %s. Start it with: siding run %[1]s\n", folder.Name(), folder.Dir())
			return err
		},
	}
}

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the queue managers and whether they run",
		Args:  operands(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			folders, failures := daemon.List()
			for _, folder := range folders {
				status, err := folder.Status()
				if err == nil {
					line := fmt.Sprintf("%-57s STATUS(%s)", "QMNAME("+folder.Name()+")", status)
					all, unanswered := instancesIfRunning(cmd.Context(), folder, status)
					if local := all.local(); local != nil {
						line += fmt.Sprintf(" INSTANCE(%s) INSYNC(%s) QUORUM(%s)", local["INSTANCE"], word(local["INSYNC"]), all.quorum())
					}
					_, err = fmt.Fprintln(cmd.OutOrStdout(), line)
					err = errors.Join(err, unanswered)
				}
				if !errors.Is(err, daemon.ErrNotFound) { // deleted since it was listed
					failures = errors.Join(failures, err)
				}
			}
			return failures
		},
	}
}

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop QM",
		Short: "End a queue manager cleanly, and wait until it has ended",
		Args:  operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := daemon.Locate(args[0])
			if err != nil {
				return err
			}
			warnIfStopEndsMajority(cmd, folder)
			if err := folder.Stop(cmd.Context()); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Queue manager %s ended.\n", folder.Name())
			return err
		},
	}
}

func deleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete QM",
		Short: "Delete a stopped queue manager with its objects and messages",
		Args:  operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := daemon.Locate(args[0])
			if err != nil {
				return err
			}
			if err := folder.Delete(); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Queue manager %s deleted.\n", folder.Name())
			return err
		},
	}
}
