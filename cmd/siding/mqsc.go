package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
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
	noEcho, verify, json, plan bool
	file, manager              string
	// linked is set under the name runmqsc, which has a default queue manager and no prompt.
	linked bool
	// target is the name or URL as it was given, and manager is that without a login.
	target string
	remote remote.Options
	// anyInstance is content with a replica if no host of a URL is active.
	anyInstance bool
}

func mqscCommand() *cobra.Command { return (&mqscOptions{}).command("mqsc") }

func (o *mqscOptions) command(name string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " [-e] [-v] [-f FILE] [--json] [--plan] QM",
		Short: "Administer a queue manager in MQSC",
		Long: `Runs MQSC commands on a queue manager: as a shell on a terminal, otherwise as a
batch from standard input or a file. In the shell, Tab completes and HELP explains.

Exits 0 if every command succeeded, 10 if any failed or had a syntax error, and
20 if nothing ran.`,
		Example:               "  echo 'DEFINE QLOCAL(ORDERS)' | siding mqsc QM1\n  siding mqsc -v -f setup.mqsc\n  siding mqsc --plan -f setup.mqsc QM1",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(cmd, args); err != nil {
				return mqscFailure(cmd, mqscNothingRan, fmt.Errorf("%w; usage: %s", err, cmd.UseLine()))
			}
			return o.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.noEcho, "no-echo", "e", false, "do not repeat the commands in the report")
	flags.BoolVarP(&o.verify, "verify", "v", false, "check syntax only; no queue manager is needed")
	flags.StringVarP(&o.file, "file", "f", "", "read the commands from `FILE`")
	flags.BoolVar(&o.json, "json", false, "print one JSON object for each command")
	flags.BoolVar(&o.plan, "plan", false, "show what the commands would change, and change nothing")
	addRemoteFlags(cmd, &o.remote, "http")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return mqscFailure(cmd, mqscNothingRan, fmt.Errorf("%w; usage: %s", err, cmd.UseLine()))
	})
	return cmd
}

func (o *mqscOptions) check(cmd *cobra.Command, args []string) error {
	if err := refuseRemoteFlags(cmd, o.verify); err != nil {
		return err
	}
	if len(args) == 1 {
		o.target, o.manager = args[0], remote.WithoutLogin(args[0])
	} else if len(args) == 0 && o.linked {
		o.manager = defaultManager()
	}
	switch {
	case len(args) > 1, len(args) == 0 && o.manager == "" && !o.verify:
		return errors.New("name one queue manager")
	case o.plan && o.verify:
		return errors.New("--plan checks syntax too, so leave out -v")
	}
	return nil
}

func mqscFailure(cmd *cobra.Command, code exitCode, err error) error {
	cmd.PrintErrln("siding:", mqsc.Printable(err.Error()))
	return code
}

func hidesSeverity() bool { return os.Getenv("AMQ_DIAGNOSTIC_MSG_SEVERITY") == "0" }

func showMessage(message mqsc.Message) string {
	if hidesSeverity() {
		message = message.WithoutSeverity()
	}
	return message.String()
}

func (o *mqscOptions) session(cmd *cobra.Command) *shell.Session {
	session := &shell.Session{
		Report: cmd.OutOrStdout(), Notices: cmd.ErrOrStderr(), Echo: !o.noEcho, JSON: o.json, Planning: o.plan,
		HideSeverity: hidesSeverity(),
		Prompt:       strings.ReplaceAll(os.Getenv("MQPROMPT"), "+QMNAME+", mqsc.Printable(o.manager)),
	}
	if o.verify {
		session.File = cmp.Or(o.file, "<stdin>")
	}
	return session
}

func (o *mqscOptions) run(cmd *cobra.Command) error {
	input := os.Stdin
	if cmd.Flags().Changed("file") {
		file, err := os.Open(o.file)
		if err != nil {
			return mqscFailure(cmd, mqscNothingRan, fmt.Errorf("cannot read the commands: %w", err))
		}
		defer func() { _ = file.Close() }()
		input = file
	}
	session := o.session(cmd)
	// frame is where the banner and the closing counts go. JSON output has neither.
	frame := session.Report
	if o.json {
		frame = io.Discard
	}
	_, err := io.WriteString(frame, mqsc.Banner(buildVersion(), o.manager))
	if err == nil {
		err = o.runSession(cmd, session, input, frame)
	}
	_, writeErr := io.WriteString(frame, session.Trailer())
	if err == nil {
		err = writeErr
	}
	switch tally := session.Tally(); {
	case err != nil && tally.Read == 0:
		return mqscFailure(cmd, mqscNothingRan, err)
	case err != nil:
		return mqscFailure(cmd, mqscSomeFailed, err)
	case tally.Invalid+tally.Failed > 0:
		return mqscSomeFailed
	}
	return nil
}

func (o *mqscOptions) runSession(cmd *cobra.Command, session *shell.Session, input *os.File, frame io.Writer) error {
	terminal := shell.Terminal{Device: input, Screen: os.Stdout}
	if !o.verify {
		client, history, err := o.connect(cmd.Context(), frame)
		if err != nil {
			return err
		}
		defer func() { _ = client.Close() }()
		session.Executor, terminal.History = client, history
	}
	if input != os.Stdin || !term.IsTerminal(int(input.Fd())) {
		return session.Batch(cmd.Context(), input)
	}
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		// The report is being captured, so keep the prompt and the editing out of it.
		terminal.Screen = os.Stderr
	}
	if !o.linked {
		session.Prompt = cmp.Or(session.Prompt, mqsc.Printable(o.manager)+"> ")
	}
	return session.Interact(cmd.Context(), terminal)
}

type mqscClient interface {
	shell.Executor
	io.Closer
}

// connect also returns the shell's history file.
func (o *mqscOptions) connect(ctx context.Context, frame io.Writer) (_ mqscClient, history string, err error) {
	message := mqsc.Message{ID: "AMQ8146E", Text: "Siding queue manager not available.", Detail: []string{""}}
	defer func() {
		if err != nil {
			_, _ = io.WriteString(frame, showMessage(message)) // the cause goes to stderr in any case
		}
	}()
	endpoints, err := o.remote.Resolve(o.target, "http")
	if err != nil {
		return nil, "", err
	}
	if endpoints != nil {
		client, err := o.dialURL(ctx, endpoints)
		return client, daemon.RemoteHistory(endpoints[0].URL.Host), err
	}
	folder, client, err := dialMQSC(o.manager)
	if err != nil {
		if errors.Is(err, daemon.ErrNotFound) || folder == (daemon.Folder{}) {
			message.ID, message.Text = "AMQ8118E", "Siding queue manager does not exist."
		}
		return nil, "", err
	}
	if o.plan {
		client.Plan()
	}
	return client, filepath.Join(folder.Dir(), "mqsc.history"), nil
}

func (o *mqscOptions) dialURL(ctx context.Context, endpoints remote.Endpoints) (mqscClient, error) {
	switch {
	case o.anyInstance:
		return endpoints.DialAnyInstance(ctx)
	case !o.plan:
		return endpoints.DialREST(ctx)
	}
	// A plan is kept by the instance that began it, so it cannot follow a failover.
	client, err := endpoints.DialActive(ctx)
	if err != nil {
		return nil, err
	}
	client.Plan()
	return client, nil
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
