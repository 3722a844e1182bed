// Siding is a clustered message broker. This package only turns flags into
// calls: each command has a file, and the work is done elsewhere.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/siding-mq/siding/mqsc"
)

// exitCode is returned by a command that has already said what went wrong.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func main() {
	err := commandNamed(os.Args[0]).Execute()
	if code := exitCode(0); errors.As(err, &code) {
		os.Exit(int(code))
	}
	if err != nil {
		for line := range strings.SplitSeq("siding: "+err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, mqsc.Printable(line))
		}
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "siding",
		Short: "A clustered message broker, administered in MQSC",
		Long: `Siding is a clustered message broker, administered in MQSC.

Queue managers live in $SIDING_HOME (default $XDG_DATA_HOME/siding, else
~/.local/share/siding). To see a cluster at work, try: siding demo`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see: %s --help", plainFlagError(err), cmd.CommandPath())
	})
	root.AddCommand(
		runCommand(), mqscCommand(), putCommand(), getCommand(), dumpCommand(), importCommand(),
		applyCommand(), drainCommand(), dlqCommand(),
		createCommand(), listCommand(), stopCommand(), deleteCommand(), userCommand(), doctorCommand(), perfCommand(), demoCommand(), versionCommand(),
		checkCommand(), backupCommand(), restoreCommand(), instanceCommand(),
	)
	root.SetVersionTemplate(versionLine())
	addCompletion(root)
	return root
}

// plainFlagError rewords the library's complaint about a number.
func plainFlagError(err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.Is(err, strconv.ErrSyntax) {
		if invalid.GetFlag().Value.Type() == "bool" {
			return fmt.Errorf("--%s takes true or false, not %q", invalid.GetFlag().Name, invalid.GetValue())
		}
		return fmt.Errorf("--%s takes a whole number, not %q", invalid.GetFlag().Name, invalid.GetValue())
	}
	return err
}

// operands demands n arguments, and shows the usage line otherwise.
func operands(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("wrong number of arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// untilSignal returns a context that ends at SIGTERM or Ctrl-C. A second signal
// ends the process at once.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
