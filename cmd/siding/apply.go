package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/cmd/siding/internal/output"
	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/admin"
)

// applyDiffers is the exit code of apply --check when the definitions are not those of the files.
const applyDiffers exitCode = 2

type applyOptions struct {
	admin.Configuration
	json   bool
	remote remote.Options
}

func applyCommand() *cobra.Command {
	var o applyOptions
	cmd := &cobra.Command{
		Use:   "apply QM FILE...",
		Short: "Make a queue manager's definitions equal to some MQSC files",
		Long: `Give a running queue manager the definitions that a new one would have after
these files, in one commit or not at all. A FILE of - is standard input.

What the files lack is listed, and deleted only with --prune. A queue that holds
messages is never deleted, nor one that Siding made for a client or a channel.

With --check the exit code is 0 for no difference, 2 for some and 1 for an error.`,
		Example: "  siding apply QM1 common.mqsc qm1.mqsc --check\n  siding apply https://ops@mq1:9443 common.mqsc qm1.mqsc --prune",
		Args:    func(cmd *cobra.Command, args []string) error { return operands(max(len(args), 2))(cmd, args) },
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.readFiles(cmd.InOrStdin(), args[1:]); err != nil {
				return err
			}
			client, err := dialConfigurer(cmd.Context(), args[0], o.remote)
			if err != nil {
				return err
			}
			defer func() { _ = client.Close() }()
			done, err := client.Reconcile(cmd.Context(), o.Configuration)
			if err != nil {
				return err
			}
			return o.report(cmd, done)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.Check, "check", false, "print the differences, and change nothing")
	flags.BoolVar(&o.Prune, "prune", false, "delete the objects, rules and rights that the files lack")
	flags.BoolVar(&o.Force, "force", false, "make the changes to open queues for which ALTER needs FORCE")
	flags.BoolVar(&o.json, "json", false, "print the outcome as one JSON object")
	addRemoteFlags(cmd, &o.remote, "http")
	return cmd
}

// configurer reads and sets a queue manager's definitions as a whole.
type configurer interface {
	Reconcile(context.Context, admin.Configuration) (admin.Reconciliation, error)
	Dump(context.Context, mqsc.DumpOptions, io.Writer) (notices []string, err error)
	io.Closer
}

// dialConfigurer reaches a queue manager by name or by URL.
func dialConfigurer(ctx context.Context, target string, tlsFiles remote.Options) (configurer, error) {
	endpoints, err := tlsFiles.Resolve(target, "http")
	if err != nil {
		return nil, err
	}
	if endpoints != nil {
		return endpoints.DialActive(ctx)
	}
	_, client, err := dialMQSC(target)
	return client, err
}

func (o *applyOptions) readFiles(stdin io.Reader, names []string) error {
	room := int64(admin.MaxConfigurationBytes)
	for _, name := range names {
		file, err := readMQSCFile(stdin, name, room+1)
		if err != nil {
			return fmt.Errorf("cannot read the definitions: %w", err)
		}
		room -= int64(len(file.Content))
		if room < 0 {
			return fmt.Errorf("the files together are longer than the limit of %d MiB", admin.MaxConfigurationBytes>>20)
		}
		o.Files = append(o.Files, file)
	}
	return nil
}

func readMQSCFile(stdin io.Reader, name string, mostBytes int64) (admin.File, error) {
	input, shown := stdin, "<stdin>"
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return admin.File{}, err
		}
		defer func() { _ = file.Close() }()
		input, shown = file, name
	}
	content, err := io.ReadAll(io.LimitReader(input, mostBytes))
	return admin.File{Name: shown, Content: content}, err
}

func (o *applyOptions) report(cmd *cobra.Command, done admin.Reconciliation) error {
	report := output.AppendJSON(nil, done)
	if !o.json {
		report = []byte(describeReconciliation(done))
		for _, notice := range done.Notices {
			cmd.PrintErrln("siding:", mqsc.Printable(notice))
		}
	}
	if len(report) > 0 {
		if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\n", report); err != nil {
			return err
		}
	}
	failure := func(what string, causes []string) error {
		for _, cause := range causes {
			what += "\n" + mqsc.Printable(cause)
		}
		return errors.New(what)
	}
	switch {
	case len(done.Errors) > 0:
		return failure("the files have errors, and nothing was changed:", done.Errors)
	case o.Check && len(done.Refusals) > 0:
		cmd.PrintErrln("siding:", failure("these changes would be refused now:", done.Refusals))
		return applyDiffers
	case o.Check && len(done.Changes)+len(done.Strays) > 0:
		return applyDiffers
	case len(done.Refusals) > 0:
		return failure("the changes were refused, and nothing was changed:", done.Refusals)
	case len(done.NotStarted) > 0:
		return failure("the definitions were applied, but not everything has started:", done.NotStarted)
	}
	return nil
}

var pastTenses = map[mqsc.Effect]string{mqsc.Creates: "Created", mqsc.Alters: "Altered", mqsc.Deletes: "Deleted", mqsc.Runs: "Ran"}

// describeReconciliation returns the changes and a last line that counts them, which has no newline.
func describeReconciliation(done admin.Reconciliation) string {
	switch {
	case len(done.Errors) > 0:
		return ""
	case len(done.Changes)+len(done.Strays)+len(done.NotStarted) == 0:
		return "No differences."
	}
	var text strings.Builder
	n := map[mqsc.Effect]int{}
	for _, change := range done.Changes {
		n[change.Effect]++
		if done.Applied {
			text.WriteString(change.After(pastTenses[change.Effect]))
		} else {
			text.WriteString(change.String())
		}
	}
	for _, stray := range done.Strays {
		text.WriteString(stray.After("Not in the files:"))
	}
	counts := "Differences: %d to create, %d to alter, %d to delete, %d to start"
	if done.Applied {
		counts = "Applied: %d created, %d altered, %d deleted, %d started"
	}
	fmt.Fprintf(&text, counts, n[mqsc.Creates], n[mqsc.Alters], n[mqsc.Deletes], n[mqsc.Runs])
	if len(done.Strays) > 0 {
		fmt.Fprintf(&text, ", and %d not in the files, which only --prune deletes", len(done.Strays))
	}
	if !done.Applied {
		text.WriteString(". Nothing was changed")
	}
	return text.String() + "."
}
