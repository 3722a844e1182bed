package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
)

// addRemoteFlags lets a command take a URL in place of a queue manager's name.
func addRemoteFlags(cmd *cobra.Command, o *remote.Options, scheme string) {
	cmd.Long += fmt.Sprintf(`

QM may be a URL, to reach another host: %ss://USER@HOST:PORT, or %[1]s://
without TLS. The password comes from $%s, or else from a prompt.
For a replicated queue manager give each instance: HOST:PORT,HOST:PORT,HOST:PORT.`, scheme, remote.PasswordVariable)
	flags := cmd.Flags()
	flags.StringVar(&o.Authorities, "ca", "", "with a URL, trust the authorities in the PEM `FILE` instead of the system's")
	flags.StringVar(&o.Certificate, "cert", "", "with a URL, present the client certificate in the PEM `FILE`")
	flags.StringVar(&o.Key, "key", "", "the PEM `FILE` of that certificate's key (default: the --cert file)")
}

// notifier shows what a client says of a failover.
func notifier(cmd *cobra.Command) func(string) {
	return func(notice string) { cmd.PrintErrln("siding:", notice) }
}
