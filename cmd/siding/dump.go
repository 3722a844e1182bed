package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/mqsc"
)

// dumpFlags are those that siding dump shares with dmpmqcfg.
type dumpFlags struct {
	all    bool
	format string
	remote remote.Options
}

func (f *dumpFlags) addTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&f.all, "all", "a", false, "write defaults too, and the SYSTEM objects that are unchanged")
	cmd.Flags().StringVarP(&f.format, "output", "o", "mqsc", "mqsc for one attribute a line, or 1line for one command a line")
	return cmd
}

func dumpCommand() *cobra.Command {
	var flags dumpFlags
	cmd := flags.addTo(&cobra.Command{
		Use:   "dump QM",
		Short: "Print a running queue manager's configuration as MQSC",
		Long: `Print a running queue manager's configuration as MQSC, which siding mqsc can load
into another. Messages, users and passwords are left out.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return flags.dump(cmd, args[0]) },
	})
	addRemoteFlags(cmd, &flags.remote, "http")
	return cmd
}

func dmpmqcfgCommand() *cobra.Command {
	var flags dumpFlags
	var manager string
	cmd := flags.addTo(&cobra.Command{
		Use:   "dmpmqcfg -m QM",
		Short: "Print a running queue manager's configuration as MQSC",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			manager = cmp.Or(manager, defaultManager())
			if manager == "" {
				return errors.New("name the queue manager with -m")
			}
			return flags.dump(cmd, manager)
		},
	})
	cmd.Flags().StringVarP(&manager, "manager", "m", "", "the queue manager; needed unless there is only one")
	return cmd
}

func (f *dumpFlags) dump(cmd *cobra.Command, manager string) error {
	if f.format != "mqsc" && f.format != "1line" {
		return fmt.Errorf("-o must be mqsc or 1line, not %q", f.format)
	}
	client, err := dialConfigurer(cmd.Context(), manager, f.remote)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	script := bufio.NewWriter(cmd.OutOrStdout())
	notices, err := client.Dump(cmd.Context(), mqsc.DumpOptions{All: f.all, OneLine: f.format == "1line"}, script)
	if err := cmp.Or(err, script.Flush()); err != nil {
		return fmt.Errorf("the dump of %s is not complete: %w", remote.WithoutLogin(manager), err)
	}
	for _, notice := range notices {
		cmd.PrintErrln("siding: " + mqsc.Printable(notice))
	}
	return nil
}
