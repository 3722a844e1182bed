package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/qmgr"
)

// maxExpiry is the longest time to live that an AMQP header can hold.
const maxExpiry = math.MaxUint32 * time.Millisecond

type putFlags struct {
	remote        remoteOptions
	properties    []string
	priority      int
	expiry        time.Duration
	group         string
	toManager     string
	nonPersistent bool
	file          string
	echo          bool
}

func putCommand() *cobra.Command {
	var flags putFlags
	cmd := &cobra.Command{
		Use:   "put QM ADDRESS",
		Short: "Put a message for each line of standard input",
		Long: `Put a persistent message for each line of standard input, or one for --file.

The exit status is 0 only if every message was accepted. Otherwise put gives the
reason and how many were. Those are always the first, so a script can resume.`,
		Example: "  echo hello | siding put QM1 ORDERS\n  siding put QM1 ORDERS --file order.pdf --prop type=invoice",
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
	flags.remote.addFlags(cmd, "amqp")
	return cmd
}

func (f *putFlags) run(cmd *cobra.Command, manager, address string) error {
	options, err := f.options(cmd)
	if err != nil {
		return err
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

	c, err := dialClient(ctx, manager, f.remote)
	if err != nil {
		return err
	}
	defer c.close()

	bodies := make(chan []byte, 1)
	var inputErr error // set before bodies is closed
	if cmd.Flags().Changed("file") {
		body, err := readMessageFile(f.file)
		if err != nil {
			return err
		}
		bodies <- body
		close(bodies)
	} else {
		// A read of stdin cannot be interrupted, so after a failure this ends with the process.
		go func() {
			defer close(bodies)
			inputErr = readLines(ctx, cmd.InOrStdin(), bodies)
		}()
	}

	result, err := c.put(ctx, address, options, bodies)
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

func (f *putFlags) options(cmd *cobra.Command) (putOptions, error) {
	options := putOptions{expiry: f.expiry, group: f.group, nonPersistent: f.nonPersistent}
	if cmd.Flags().Changed("priority") {
		if f.priority < 0 || f.priority > 9 {
			return options, fmt.Errorf("--priority is %d, and must be from 0 to 9", f.priority)
		}
		options.priority = new(uint8(f.priority))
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
		if options.properties == nil {
			options.properties = make(map[string]any)
		}
		options.properties[name] = value
	}
	if f.echo {
		out, format := cmd.OutOrStdout(), lineFormat(cmd.OutOrStdout())
		options.confirmed = func(body []byte) error {
			_, err := out.Write(format(nil, body))
			return err
		}
	}
	return options, nil
}

func readMessageFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	body, err := io.ReadAll(io.LimitReader(file, qmgr.MaxMessageBytes+1))
	if len(body) > qmgr.MaxMessageBytes {
		return nil, errTooBig(path)
	}
	return body, err
}

// readLines sends each line, without its LF or CRLF, as soon as it is whole.
func readLines(ctx context.Context, input io.Reader, lines chan<- []byte) error {
	reader := bufio.NewReaderSize(input, 64<<10)
	for number, last := 1, false; !last; number++ {
		line, err := readLine(reader)
		last = errors.Is(err, io.EOF)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			return errTooBig(fmt.Sprintf("line %d", number))
		case err != nil && !last:
			return fmt.Errorf("cannot read line %d: %w", number, err)
		case number > 1:
		case bytes.HasPrefix(line, []byte("\xff\xfe")), bytes.HasPrefix(line, []byte("\xfe\xff")):
			return errors.New("the input is UTF-16, whose lines cannot be split as bytes; convert it with iconv -f UTF-16 -t UTF-8, or send it whole with --file")
		default:
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if len(line) == 0 {
			break
		}
		if text, ended := bytes.CutSuffix(line, []byte("\n")); ended {
			line = bytes.TrimSuffix(text, []byte("\r"))
		}
		select {
		case lines <- line:
		case <-ctx.Done():
			return errInterrupted
		}
	}
	return nil
}

// readLine returns a line with its ending, or bufio.ErrBufferFull once it is too long for a message.
func readLine(reader *bufio.Reader) (line []byte, err error) {
	for {
		part, err := reader.ReadSlice('\n')
		line = append(line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) || len(line) > qmgr.MaxMessageBytes {
			return line, err
		}
	}
}
