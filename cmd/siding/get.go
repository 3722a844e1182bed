package main

import (
	"context"
	"fmt"
	"io"
	"os/signal"
	"slices"
	"syscall"
	"time"

	goamqp "github.com/Azure/go-amqp"
	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/qmgr/amqp"
)

// outputGrace is how long an interrupted get waits for a write that is stuck.
const outputGrace = time.Second

func getCommand() *cobra.Command {
	var options getOptions
	var asJSON bool
	var remote remoteOptions
	cmd := &cobra.Command{
		Use:   "get QM QUEUE",
		Short: "Get messages from a queue and print them, one a line",
		Long: `Get messages from a queue and print their bodies, one a line.

A message is removed only once it has been printed. get ends after --count
messages, or when the queue has been empty for --wait.`,
		Example: "  siding get QM1 ORDERS --count 1\n  siding get QM1 SYSTEM.DEAD.LETTER.QUEUE --browse --json",
		Args:    operands(2),
	}
	set := cmd.Flags()
	set.IntVar(&options.count, "count", 0, "stop after `N` messages (default: no limit)")
	set.DurationVar(&options.wait, "wait", 0, "stop when none has come for `D`, such as 30s (default: as soon as the queue is empty)")
	set.StringVar(&options.selector, "selector", "", "get only the messages that match the JMS selector `S`, such as \"region = 'eu'\"")
	set.BoolVar(&options.browse, "browse", false, "leave the messages on the queue")
	set.BoolVar(&asJSON, "json", false, "print each message as a JSON object, with its properties")
	remote.addFlags(cmd, "amqp")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if set.Changed("count") && options.count < 1 {
			return fmt.Errorf("--count is %d, and must be at least 1; leave it out to get every message", options.count)
		}
		if options.wait < 0 {
			return fmt.Errorf("--wait is %v, and cannot be negative", options.wait)
		}
		if len(options.selector) > amqp.MaxSelectorBytes {
			return fmt.Errorf("--selector is %d bytes long and the limit is %d KiB; shorten it", len(options.selector), amqp.MaxSelectorBytes>>10)
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		signal.Ignore(syscall.SIGPIPE) // so that a closed stdout leaves time to give messages back

		c, err := dialClient(ctx, args[0], remote)
		if err != nil {
			return err
		}
		defer c.close()
		p := &printer{out: cmd.OutOrStdout(), format: bodyFormat(cmd.OutOrStdout())}
		if asJSON {
			p.format = appendJSON
		}
		return c.get(ctx, args[1], options, p.print)
	}
	return cmd
}

// printer prints a batch of messages with one write.
type printer struct {
	out    io.Writer
	format func(buf []byte, m *goamqp.Message) []byte
	buf    []byte
}

// print returns how many messages were written in full.
func (p *printer) print(ctx context.Context, messages []*goamqp.Message) (int, error) {
	p.buf = p.buf[:0]
	ends := make([]int, len(messages))
	for i, m := range messages {
		p.buf = p.format(p.buf, m)
		ends[i] = len(p.buf)
	}
	written, err := writeOrGiveUp(ctx, p.out, p.buf)
	printed, _ := slices.BinarySearch(ends, written+1)
	if err != nil {
		err = fmt.Errorf("%w; what was not printed stays on the queue", err)
	}
	return printed, err
}

// writeOrGiveUp writes, unless ctx ends while nobody reads the output. It then
// reports nothing written, and leaves the stuck write to end with the process.
func writeOrGiveUp(ctx context.Context, out io.Writer, data []byte) (int, error) {
	var written int
	done := make(chan error, 1)
	go func() {
		var err error
		written, err = out.Write(data)
		done <- err
	}()
	select {
	case err := <-done:
		return written, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return written, err
	case <-time.After(outputGrace):
		return 0, nil
	}
}
