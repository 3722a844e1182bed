package main

import (
	"errors"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/cmd/siding/internal/client"
	"github.com/siding-mq/siding/cmd/siding/internal/output"
	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/qmgr/amqp"
)

func getCommand() *cobra.Command {
	var options client.GetOptions
	var asJSON bool
	var tlsFiles remote.Options
	cmd := &cobra.Command{
		Use:   "get QM QUEUE",
		Short: "Get messages from a queue and print them, one a line",
		Long: `Get messages from a queue and print their bodies, one a line.

A message is removed only once it has been printed. get ends after --count
messages, or when the queue has been empty for --wait.`,
		Example: "  siding get QM1 ORDERS --count 1\n  siding get QM1 SYSTEM.DEAD.LETTER.QUEUE --browse --json\n  siding get QM1 'price/#' --topic --wait 1h",
		Args:    operands(2),
	}
	set := cmd.Flags()
	set.IntVar(&options.Count, "count", 0, "stop after `N` messages (default: no limit)")
	set.DurationVar(&options.Wait, "wait", 0, "stop when none has come for `D`, such as 30s (default: as soon as the queue is empty)")
	set.StringVar(&options.Selector, "selector", "", "get only the messages that match the JMS selector `S`, such as \"region = 'eu'\"")
	set.BoolVar(&options.Browse, "browse", false, "leave the messages on the queue")
	set.BoolVar(&options.Topic, "topic", false, "subscribe while it runs: QUEUE is a topic string, which may have wildcards")
	set.StringVar(&options.Durable, "durable", "", "as --topic, but keep the subscription, under `NAME`, for the next get")
	set.BoolVar(&asJSON, "json", false, "print each message as a JSON object, with its properties")
	addRemoteFlags(cmd, &tlsFiles, "amqp")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if set.Changed("count") && options.Count < 1 {
			return fmt.Errorf("--count is %d, and must be at least 1; leave it out to get every message", options.Count)
		}
		if options.Browse && (options.Topic || options.Durable != "") {
			return errors.New("a topic holds no messages to browse; DISPLAY SBSTATUS(*) DEST names the queue of each subscription")
		}
		if options.Wait < 0 {
			return fmt.Errorf("--wait is %v, and cannot be negative", options.Wait)
		}
		if len(options.Selector) > amqp.MaxSelectorBytes {
			return fmt.Errorf("--selector is %d bytes long and the limit is %d KiB; shorten it", len(options.Selector), amqp.MaxSelectorBytes>>10)
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		signal.Ignore(syscall.SIGPIPE) // so that a closed stdout leaves time to give messages back

		c, err := client.Dial(ctx, args[0], tlsFiles)
		if err != nil {
			return err
		}
		defer c.Close()
		c.Notify = notifier(cmd)
		return c.Get(ctx, args[1], options, output.NewPrinter(cmd.OutOrStdout(), asJSON).Print)
	}
	return cmd
}
