package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/cmd/siding/internal/demo"
)

func demoCommand() *cobra.Command {
	var serve bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a cluster of three route by rank, priority, weight and demand, and fail over",
		Long: `Watch a cluster of three route by rank, priority, weight and demand. Then one
member is replicated, and its active instance is killed under traffic.

The queue managers are real processes, in a temporary home and on free loopback
ports. Every count is read from them, and a wrong one fails the demo. Nothing is
left behind.

With --serve the cluster then stays up until Ctrl-C, with some traffic and a web
console on each member, and the demo says how to log in.`,
		Args: operands(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Clean up also when the terminal closes (SIGHUP) or the reader of a pipe leaves. A failed write shows the second.
			// SIGPIPE cannot, since it also comes from the demo's own connections to a member that it has killed.
			signal.Ignore(syscall.SIGPIPE)
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			err := demo.Play(ctx, cmd.OutOrStdout(), serve)
			if err != nil && ctx.Err() != nil {
				return errors.New("the demo was interrupted")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "keep the cluster running, with traffic and its web console")
	return cmd
}
