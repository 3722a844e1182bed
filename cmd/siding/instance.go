package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/daemon"
)

func instanceCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "instance",
		Short: "See and steer the instances of a replicated queue manager",
		Long: `A replicated queue manager runs as three or five instances, each started with
siding run --instance. One is active, and the others can take over.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(listInstancesCommand(), handoverCommand(), recoverCommand())
	return group
}

func dialInstance(folder daemon.Folder) (*admin.Client, error) {
	conn, err := folder.DialInstance()
	if err != nil {
		return nil, err
	}
	return admin.NewClient(conn), nil
}

func handoverCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "handover QM [INSTANCE]",
		Short: "Make another instance the active one",
		Long: `Make INSTANCE the active one, or else any replica that is in sync. Give it on any
instance's host. Clients are disconnected, and nothing that was confirmed is lost.`,
		Example: "  siding instance handover QM1\n  siding instance handover QM1 b",
		Args: func(cmd *cobra.Command, args []string) error {
			return operands(min(max(len(args), 1), 2))(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := daemon.Locate(args[0])
			if err != nil {
				return err
			}
			client, err := dialInstance(folder)
			if err != nil {
				return err
			}
			defer func() { _ = client.Close() }()
			to := ""
			if len(args) > 1 {
				to = args[1]
			}
			active, err := client.Handover(cmd.Context(), to)
			if err != nil {
				return fmt.Errorf("%s was not handed over: %w", folder.Name(), err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Instance %s of %s is active.\n", active, folder.Name())
			return err
		},
	}
}

const recoveryRisk = `Whatever the other instances confirmed without this one is lost: those puts and
definitions are gone, and messages that were consumed then come back. A put that
was never answered may take effect. Every message is marked as possibly delivered.`

func recoverCommand() *cobra.Command {
	var alone, force bool
	cmd := &cobra.Command{
		Use:   "recover QM",
		Short: "Carry on from this instance's copy, when most instances are lost",
		Long: `Carry on from this instance's copy, when most of the instances are lost for good.
Choose the one with the highest LOG in siding instance list, and stop them all.

` + recoveryRisk + `

Nothing is lost if the replicas were stopped first, and this one was the active one.
That is the way back to a queue manager that is not replicated, with --alone.`,
		Example: "  siding instance recover QM1 --force\n  siding instance recover QM1 --alone --force",
		Args:    operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := daemon.Locate(args[0])
			if err != nil {
				return err
			}
			if !force && folder.IsInstance() {
				return fmt.Errorf("%s was not recovered, and nothing has been changed.\n%s\nTo go ahead, add --force", folder.Name(), recoveryRisk)
			}
			recovery, err := folder.Recover(alone)
			if err != nil {
				return fmt.Errorf("%s was not recovered: %w", folder.Name(), err)
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), describeRecovery(folder.Name(), recovery, alone))
			return err
		},
	}
	cmd.Flags().BoolVar(&alone, "alone", false, "make it a queue manager that is not replicated")
	cmd.Flags().BoolVar(&force, "force", false, "go ahead, although messages may be lost or repeated")
	return cmd
}

func describeRecovery(manager string, r daemon.Recovery, alone bool) string {
	if r.Group == 0 {
		return fmt.Sprintf("%s is no longer replicated, and its store is damaged. To see what is lost and save the rest: siding check %[1]s\n", manager)
	}
	next := "Start this instance. On each of the other hosts, run siding delete " + manager + " and then start that instance with its flags."
	if alone {
		next = "It is no longer replicated. Start it with no --instance, and run siding delete " + manager + " on the other hosts."
	}
	return fmt.Sprintf("Recovered %s as group %s, which supersedes %s.\nIts log is kept whole, up to entry %d.\n%s\n%s\n",
		manager, r.Group, r.Predecessor, r.LastIndex, recoveryRisk, next)
}

// warnIfStopEndsMajority is silent if it cannot tell, since nothing may keep an instance from being stopped.
func warnIfStopEndsMajority(cmd *cobra.Command, folder daemon.Folder) {
	all, _ := readInstances(cmd.Context(), folder)
	if all.local()["INSYNC"] == "YES" && len(all)-len(all.behind()) == len(all)/2+1 {
		cmd.PrintErrf("siding: only %s instances were in sync, so %s confirms nothing until a majority is again\n", all.quorum(), folder.Name())
	}
}
