package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/cmd/siding/internal/output"
	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

const (
	// expiredReason marks the messages that are replayed only when it is asked for.
	expiredReason = 258
	// notAuthorizedReason marks those whose note names a missing right.
	notAuthorizedReason = 2035
)

type dlqOptions struct {
	queue, reason, destination, to string
	replay, json                   bool
	remote                         remote.Options
}

func dlqCommand() *cobra.Command {
	var o dlqOptions
	cmd := &cobra.Command{
		Use:   "dlq QM [QUEUE]",
		Short: "List dead letters by reason and destination, or replay them",
		Long: `List the dead letters of one queue, or of all, by reason and destination.

--replay puts those that would be listed again, each in the commit that takes it
off its queue. One that is refused stays where it is. Expired messages are
replayed only with --reason 258. To read the messages: siding get --browse --json.`,
		Example: "  siding dlq QM1\n  siding dlq QM1 --reason Q_FULL --replay\n  siding dlq QM1 --dest ORDRES --replay --to ORDERS",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				o.queue = args[1]
			} else if err := operands(1)(cmd, args); err != nil {
				return err
			}
			return o.run(cmd, args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.reason, "reason", "", "only those with this `REASON`: a code such as 2053, or its name")
	flags.StringVar(&o.destination, "dest", "", "only those that were for `QUEUE`, or for QUEUE@QM")
	flags.BoolVar(&o.replay, "replay", false, "put them again, to where they were going")
	flags.StringVar(&o.to, "to", "", "with --replay, put them to `ADDRESS` instead")
	flags.BoolVar(&o.json, "json", false, "print each line of the list as a JSON object")
	cmd.MarkFlagsMutuallyExclusive("replay", "json")
	addRemoteFlags(cmd, &o.remote, "http")
	return cmd
}

func (o *dlqOptions) run(cmd *cobra.Command, target string) error {
	// A shell variable that is not set must not widen a replay.
	for _, name := range []string{"reason", "dest", "to"} {
		if flag := cmd.Flag(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	if _, err := strconv.Atoi(o.reason); err != nil && o.reason != "" && !slices.Contains(qmgr.ReasonNames(), strings.ToUpper(o.reason)) {
		return fmt.Errorf("--reason takes a code or a name as the list shows them, and %q is neither%s", o.reason, mqsc.DidYouMean(mqsc.Nearest(o.reason, qmgr.ReasonNames(), nil)))
	}
	if o.to != "" && !o.replay {
		return errors.New("--to needs --replay")
	}
	manager, err := dialOperator(cmd.Context(), target, o.remote)
	if err != nil {
		return err
	}
	defer func() { _ = manager.Close() }()
	rows, err := o.list(cmd.Context(), manager)
	switch {
	case errors.Is(err, errNotFound):
		return fmt.Errorf("%s has no local queue %q; names are case-sensitive%s", remote.WithoutLogin(target), o.queue, strings.TrimPrefix(err.Error(), errNotFound.Error()))
	case err != nil:
		return err
	case o.json:
		return printDeadJSON(cmd, rows)
	case len(rows) == 0 && o.reason+o.destination != "":
		cmd.PrintErrln("No dead letters match; to see what there is, leave out --reason and --dest.")
		return nil
	case len(rows) == 0:
		cmd.PrintErrln("No dead letters.")
		return nil
	case o.replay:
		return o.replayAll(cmd, manager, rows)
	}
	table := [][]string{{"QUEUE", "MESSAGES", "REASON", "DESTINATION", "FIRST", "LAST"}}
	for _, r := range rows {
		table = append(table, []string{r["QUEUE"], r["MSGS"], r["REASON"] + " " + r["REASONNM"], r["DESTQ"] + "@" + r["DESTQMGR"], r.moment("FIRST"), r.moment("LAST")})
	}
	err = printTable(cmd, table)
	for _, r := range rows {
		if r.number("REASON") == notAuthorizedReason && r["EXPLAIN"] != "" {
			cmd.PrintErrln(r["EXPLAIN"])
		}
	}
	return err
}

func (o *dlqOptions) list(ctx context.Context, manager operator) (rows []record, err error) {
	if o.queue == "" {
		rows, err = manager.list(ctx, "DISPLAY DEADMSG(*) ALL")
	} else {
		rows, _, err = manager.run(ctx, "DISPLAY DEADMSG("+quoted(o.queue)+") ALL")
	}
	return slices.DeleteFunc(rows, func(r record) bool {
		return r.number("MSGS") == 0 || !slices.Contains([]string{"", r["DESTQ"], r["DESTQ"] + "@" + r["DESTQMGR"]}, o.destination) ||
			o.reason != "" && o.reason != r["REASON"] && !strings.EqualFold(o.reason, r["REASONNM"])
	}), err
}

// moment joins a pair of attributes such as FIRSTDA and FIRSTTI.
func (r record) moment(stem mqsc.Attr) string {
	return r[stem+"DA"] + " " + strings.ReplaceAll(r[stem+"TI"], ".", ":")
}

// replayAll gives one command for each queue, so that its messages keep their order whatever their reasons.
func (o *dlqOptions) replayAll(cmd *cobra.Command, manager operator, rows []record) error {
	var options string
	if o.reason != "" {
		options += " REASON(" + strconv.Itoa(rows[0].number("REASON")) + ")"
	} else if slices.ContainsFunc(rows, func(r record) bool { return r.number("REASON") == expiredReason }) {
		cmd.PrintErrf("Expired messages stay; to replay them, add --reason %d.\n", expiredReason)
	}
	if o.destination != "" {
		options += " DESTQ(" + quoted(o.destination) + ")"
	}
	if o.to != "" {
		options += " TO(" + quoted(o.to) + ")"
	}
	var failures error
	for _, r := range slices.CompactFunc(rows, func(a, b record) bool { return a["QUEUE"] == b["QUEUE"] }) {
		_, notices, err := manager.run(cmd.Context(), "REPLAY QLOCAL("+quoted(r["QUEUE"])+")"+options)
		if errors.Is(err, errNotFound) {
			err = fmt.Errorf("%q was %w", cmp.Or(o.to, r["QUEUE"]), err)
		}
		for _, notice := range notices {
			_, printErr := fmt.Fprintln(cmd.OutOrStdout(), mqsc.Printable(notice))
			err = cmp.Or(err, printErr)
		}
		failures = errors.Join(failures, err)
	}
	if failures != nil {
		return fmt.Errorf("%w\nMend the cause and replay again, or send them elsewhere with --to", failures)
	}
	return nil
}

func printDeadJSON(cmd *cobra.Command, rows []record) error {
	type line struct {
		Queue        string `json:"queue"`
		Messages     int    `json:"messages"`
		Reason       int    `json:"reason"`
		ReasonName   string `json:"reasonName"`
		Destination  string `json:"destination"`
		QueueManager string `json:"queueManager"`
		First        string `json:"first"`
		Last         string `json:"last"`
		Description  string `json:"description,omitempty"`
	}
	var out []byte
	for _, r := range rows {
		out = append(output.AppendJSON(out, line{r["QUEUE"], r.number("MSGS"), r.number("REASON"), r["REASONNM"], r["DESTQ"], r["DESTQMGR"], r.moment("FIRST"), r.moment("LAST"), r["EXPLAIN"]}), '\n')
	}
	_, err := cmd.OutOrStdout().Write(out)
	return err
}
