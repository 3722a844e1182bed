package main

import (
	"errors"
	"fmt"
	"math"
	"os/signal"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/cmd/siding/internal/client"
	"github.com/siding-mq/siding/cmd/siding/internal/output"
	"github.com/siding-mq/siding/cmd/siding/internal/remote"
)

// maxExpiry is the longest time to live that an AMQP header can hold.
const maxExpiry = math.MaxUint32 * time.Millisecond

type putFlags struct {
	remote        remote.Options
	properties    []string
	priority      int
	expiry        time.Duration
	group         string
	toManager     string
	nonPersistent bool
	file          string
	echo          bool
	topic, retain bool
}

func putCommand() *cobra.Command {
	var flags putFlags
	cmd := &cobra.Command{
		Use:   "put QM ADDRESS",
		Short: "Put a message for each line of standard input",
		Long: `Put a persistent message for each line of standard input, or one for --file.

The exit status is 0 only if every message was accepted. Otherwise put gives the
reason and how many were. Those are always the first, so a script can resume.`,
		Example: "  echo hello | siding put QM1 ORDERS\n  siding put QM1 ORDERS --file order.pdf --prop type=invoice\n  echo 42 | siding put QM1 price/fruit/apple --topic",
		Args:    operands(2),
		RunE:    func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0], args[1]) },
	}
	set := cmd.Flags()
	set.StringArrayVar(&flags.properties, "prop", nil, "set a string property, `K=V`; may be repeated")
	set.IntVar(&flags.priority, "priority", 0, "priority `N`, from 0 to 9 (default: the queue's DEFPRTY)")
	set.DurationVar(&flags.expiry, "expiry", 0, "discard a message that is not got within `D`, such as 30s")
	set.StringVar(&flags.group, "group", "", "the group `ID`")
	set.StringVar(&flags.toManager, "to-qmgr", "", "send to the queue on the queue manager `MEMBER`")
	set.BoolVar(&flags.nonPersistent, "non-persistent", false, "keep the messages off the disk; a restart loses them")
	set.StringVar(&flags.file, "file", "", "put the bytes of file `F` as one message")
	set.BoolVar(&flags.echo, "echo", false, "print each message once it is confirmed")
	set.BoolVar(&flags.topic, "topic", false, "publish: ADDRESS is a topic string, which need have no subscriber")
	set.BoolVar(&flags.retain, "retain", false, "publish, and keep the last message for the subscriptions that are made later")
	addRemoteFlags(cmd, &flags.remote, "amqp")
	return cmd
}

func (f *putFlags) run(cmd *cobra.Command, manager, address string) error {
	options, err := f.options(cmd)
	if err != nil {
		return err
	}
	if options.Topic && f.toManager != "" {
		return errors.New("a publication goes to every member that has a subscriber; leave out --to-qmgr")
	}
	if f.toManager != "" {
		if strings.Contains(address, "@") {
			return fmt.Errorf("%q already names a queue manager; leave out --to-qmgr", address)
		}
		address += "@" + f.toManager
	}
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // so that a closed stdout is an error, reported with the count

	c, err := client.Dial(ctx, manager, f.remote)
	if err != nil {
		return err
	}
	defer c.Close()
	c.Notify = notifier(cmd)

	bodies := make(chan []byte, 1)
	var inputErr error // set before bodies is closed
	if cmd.Flags().Changed("file") {
		body, err := client.ReadFile(f.file)
		if err != nil {
			return err
		}
		bodies <- body
		close(bodies)
	} else {
		// A read of stdin cannot be interrupted, so after a failure this ends with the process.
		go func() {
			defer close(bodies)
			inputErr = client.ReadLines(ctx, cmd.InOrStdin(), bodies)
		}()
	}

	result, err := c.Put(ctx, address, options, bodies)
	if err == nil {
		err = inputErr
	}
	if err != nil {
		if strings.HasSuffix(err.Error(), "?") {
			return fmt.Errorf("%w %s", err, result)
		}
		return fmt.Errorf("%w; %s", err, result)
	}
	return nil
}

func (f *putFlags) options(cmd *cobra.Command) (client.PutOptions, error) {
	options := client.PutOptions{Expiry: f.expiry, Group: f.group, NonPersistent: f.nonPersistent, Topic: f.topic || f.retain, Retain: f.retain}
	if cmd.Flags().Changed("priority") {
		if f.priority < 0 || f.priority > 9 {
			return options, fmt.Errorf("--priority is %d, and must be from 0 to 9", f.priority)
		}
		options.Priority = new(uint8(f.priority))
	}
	if f.expiry != 0 && (f.expiry < time.Millisecond || f.expiry > maxExpiry) {
		return options, fmt.Errorf("--expiry is %v, and must be from 1ms to %dh (49 days)", f.expiry, maxExpiry/time.Hour)
	}
	if !utf8.ValidString(f.group) {
		return options, fmt.Errorf("--group %q must be UTF-8 text", f.group)
	}
	for _, property := range f.properties {
		name, value, ok := strings.Cut(property, "=")
		if !ok || name == "" || !utf8.ValidString(property) {
			return options, fmt.Errorf("--prop %q must be NAME=VALUE, in UTF-8 text", property)
		}
		if options.Properties == nil {
			options.Properties = make(map[string]any)
		}
		options.Properties[name] = value
	}
	if f.echo {
		out, format := cmd.OutOrStdout(), output.LineFormat(cmd.OutOrStdout())
		options.Confirmed = func(body []byte) error {
			_, err := out.Write(format(nil, body))
			return err
		}
	}
	return options, nil
}
