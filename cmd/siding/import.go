package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/qmgr/daemon"
)

func importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Print the MQSC that an Artemis broker.xml stands for",
		Long: `Print the MQSC that an Artemis broker.xml, or a fragment of one, stands for.

Whatever Siding does not act on is listed on stderr: first what changes behaviour,
with what to do about it, and then what is harmless. If the file has an error,
no MQSC is printed. Each ${property} is read from the environment.`,
		Example: "  siding import broker.xml | siding mqsc QM1",
		Args:    operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := os.Hostname()
			if err != nil {
				return err
			}
			translation, err := daemon.TranslateBrokerXML(args[0], host)
			if err != nil {
				return err
			}
			for _, notice := range translation.Notices {
				if _, err := fmt.Fprintln(cmd.ErrOrStderr(), "siding:", notice); err != nil {
					return err
				}
			}
			_, err = cmd.OutOrStdout().Write(translation.Script)
			return err
		},
	}
}
