package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/mqsc/shell"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/daemon"
)

// The exit codes of runmqsc.
const (
	mqscSomeFailed exitCode = 10
	mqscNothingRan exitCode = 20
)

type mqscOptions struct {
	noEcho, verify bool
	file, manager  string
}

func mqscCommand() *cobra.Command {
	var options mqscOptions
	cmd := &cobra.Command{
		Use:   "mqsc [-e] [-v] [-f FILE] QM",
		Short: "Administer a queue manager in MQSC",
		Long: `Runs MQSC commands on a queue manager: as a shell on a terminal, otherwise as a
batch from standard input or a file. In the shell, Tab completes and HELP explains.

Exits 0 if every command succeeded, 10 if any failed or had a syntax error, and
20 if nothing ran.`,
		Example:               "  echo 'DEFINE QLOCAL(ORDERS)' | siding mqsc QM1\n  siding mqsc -v -f setup.mqsc",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				options.manager = args[0]
			} else if len(args) > 1 || !options.verify {
				return mqscFailure(cmd, mqscNothingRan, fmt.Errorf("name one queue manager; usage: %s", cmd.UseLine()))
			}
			return options.run(cmd)
		},
	}
	cmd.Flags().BoolVarP(&options.noEcho, "no-echo", "e", false, "do not repeat the commands in the report")
	cmd.Flags().BoolVarP(&options.verify, "verify", "v", false, "check syntax only; no queue manager is needed")
	cmd.Flags().StringVarP(&options.file, "file", "f", "", "read the commands from `FILE`")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return mqscFailure(cmd, mqscNothingRan, fmt.Errorf("%w; usage: %s", err, cmd.UseLine()))
	})
	return cmd
}

func mqscFailure(cmd *cobra.Command, code exitCode, err error) error {
	cmd.PrintErrln("siding:", mqsc.Printable(err.Error()))
	return code
}

func (o mqscOptions) run(cmd *cobra.Command) error {
	input := os.Stdin
	if cmd.Flags().Changed("file") {
		file, err := os.Open(o.file)
		if err != nil {
			return mqscFailure(cmd, mqscNothingRan, fmt.Errorf("cannot read the commands: %w", err))
		}
		defer func() { _ = file.Close() }()
		input = file
	}
	version := "(unknown)"
	if build, ok := debug.ReadBuildInfo(); ok {
		version = build.Main.Version
	}
	session := &shell.Session{Report: cmd.OutOrStdout(), Notices: cmd.ErrOrStderr(), Echo: !o.noEcho}
	_, err := io.WriteString(session.Report, mqsc.Banner(version, o.manager))
	if err == nil {
		err = o.converse(cmd, session, input)
	}
	tally := session.Tally()
	if _, writeErr := io.WriteString(session.Report, tally.String()); err == nil {
		err = writeErr
	}
	switch {
	case err != nil && tally.Read == 0:
		return mqscFailure(cmd, mqscNothingRan, err)
	case err != nil:
		return mqscFailure(cmd, mqscSomeFailed, err)
	case tally.Invalid+tally.Failed > 0:
		return mqscSomeFailed
	}
	return nil
}

func (o mqscOptions) converse(cmd *cobra.Command, session *shell.Session, input *os.File) error {
	terminal := shell.Terminal{Device: input, Screen: os.Stdout, Name: o.manager}
	if !o.verify {
		folder, client, err := dialMQSC(o.manager)
		if err != nil {
			message := mqsc.Message{ID: "AMQ8146E", Text: "Siding queue manager not available.", Detail: []string{""}}
			if errors.Is(err, daemon.ErrNotFound) || folder == (daemon.Folder{}) {
				message.ID, message.Text = "AMQ8118E", "Siding queue manager does not exist."
			}
			_, _ = io.WriteString(session.Report, message.String()) // the cause goes to stderr in any case
			return err
		}
		defer func() { _ = client.Close() }()
		session.Executor, terminal.History = client, filepath.Join(folder.Dir(), "mqsc.history")
	}
	if input != os.Stdin || !term.IsTerminal(int(input.Fd())) {
		return session.Batch(cmd.Context(), input)
	}
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		// The report is being captured, so keep the prompt and the editing out of it.
		terminal.Screen = os.Stderr
	}
	return session.Interact(cmd.Context(), terminal)
}

func dialMQSC(manager string) (daemon.Folder, *admin.Client, error) {
	folder, err := daemon.Locate(manager)
	if err != nil {
		return daemon.Folder{}, nil, err
	}
	conn, err := folder.DialAdmin()
	if err != nil {
		return folder, nil, err
	}
	return folder, admin.NewClient(conn), nil
}
