package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/qmgr/daemon"
)

// commandNamed returns what the binary is under a name: one of IBM MQ's commands, or else siding.
func commandNamed(path string) *cobra.Command {
	var cmd *cobra.Command
	switch filepath.Base(path) {
	case "runmqsc":
		cmd = runmqscCommand()
	case "dmpmqcfg":
		cmd = dmpmqcfgCommand()
	case "dspmq":
		cmd = dspmqCommand()
	default:
		return rootCommand()
	}
	cmd.SilenceErrors, cmd.SilenceUsage, cmd.CompletionOptions.DisableDefaultCmd = true, true, true
	return cmd
}

// remoteFlags are those with which runmqsc reaches a queue manager by IBM's
// protocols. To ignore one could run a script on the wrong queue manager.
var remoteFlags = []struct {
	letter     string
	takesValue bool
}{{"c", false}, {"m", true}, {"n", false}, {"u", true}, {"w", true}, {"x", false}}

func runmqscCommand() *cobra.Command {
	cmd := (&mqscOptions{linked: true}).command("runmqsc")
	for _, flag := range remoteFlags {
		if name := "remote-" + flag.letter; flag.takesValue {
			cmd.Flags().StringP(name, flag.letter, "", "")
		} else {
			cmd.Flags().BoolP(name, flag.letter, false, "")
		}
		cmd.Flags().ShorthandLookup(flag.letter).Hidden = true
	}
	return cmd
}

// refuseRemoteFlags lets them pass when syntax alone is checked, as runmqsc does with -w and -x.
func refuseRemoteFlags(cmd *cobra.Command, verify bool) error {
	for _, flag := range remoteFlags {
		if cmd.Flags().Changed("remote-"+flag.letter) && !verify {
			return fmt.Errorf("-%s belongs to IBM MQ's client and command server protocols, which Siding does not speak; leave it out to reach a queue manager on this host, and give a URL for one on another", flag.letter)
		}
	}
	return nil
}

// defaultManager names the home's only queue manager, or is blank.
func defaultManager() string {
	if folders, err := daemon.List(); err == nil && len(folders) == 1 {
		return folders[0].Name()
	}
	return ""
}
