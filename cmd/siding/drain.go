package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
)

const (
	drainPoll     = 50 * time.Millisecond
	drainProgress = time.Second
)

func drainCommand() *cobra.Command {
	var wait time.Duration
	var remote remote.Options
	cmd := &cobra.Command{
		Use:   "drain QM",
		Short: "Send new traffic elsewhere, and move a member's backlog to the other instances",
		Long: `Have the cluster send new traffic elsewhere, and move the member's unbound backlog
to the other instances of its queues.

Exits 0 once the member is empty. Otherwise it says what is left and why, and
exits 1. Either way the drain goes on, also after a restart, until RESUME QMGR.`,
		Example: "  siding drain QM2 && siding stop QM2\n  echo 'RESUME QMGR' | siding mqsc QM2",
		Args:    operands(1),
	}
	cmd.Flags().DurationVar(&wait, "wait", 10*time.Second, "stop watching when the backlog has not shrunk for `D`")
	addRemoteFlags(cmd, &remote, "http")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if wait < 0 {
			return fmt.Errorf("--wait is %v, and cannot be negative", wait)
		}
		o, err := dialOperator(cmd.Context(), args[0], remote)
		if err != nil {
			return err
		}
		defer func() { _ = o.Close() }()
		if _, _, err := o.run(cmd.Context(), "DRAIN QMGR"); err != nil {
			return err
		}
		return watchDrain(cmd, o, wait)
	}
	return cmd
}

// remainder is the messages that are still on a draining queue manager.
type remainder struct {
	manager  string
	rows     []record
	messages int
}

func remainderOf(ctx context.Context, o operator) (left remainder, err error) {
	if left.rows, err = o.list(ctx, "DISPLAY DRAINSTAT(*)"); err != nil {
		return left, err
	}
	for _, row := range left.rows {
		left.messages += row.number("MSGS")
	}
	// The list is also empty if the drain has been ended by RESUME QMGR, so ask which it is.
	status, _, err := o.run(ctx, "DISPLAY QMSTATUS DRAINING")
	if err != nil {
		return left, err
	}
	if len(status) != 1 || status[0]["DRAINING"] != "YES" {
		return left, errors.New("the drain was ended by RESUME QMGR")
	}
	left.manager = status[0]["QMNAME"]
	return left, nil
}

func (r remainder) allStuck() bool {
	return !slices.ContainsFunc(r.rows, func(row record) bool { return row["STATUS"] != "STUCK" })
}

func watchDrain(cmd *cobra.Command, o operator, wait time.Duration) error {
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	var shrank, shown time.Time
	for least, lastShown := -1, 0; ; time.Sleep(drainPoll) {
		left, err := remainderOf(cmd.Context(), o)
		if err != nil {
			return err
		}
		if least < 0 || left.messages < least {
			least, shrank = left.messages, time.Now()
		}
		switch {
		case left.messages == 0:
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s is empty, and stays out of the way until RESUME QMGR.\n", left.manager)
			return err
		case left.allStuck() || time.Since(shrank) >= wait || ctx.Err() != nil:
			return left.report(cmd)
		case left.messages != lastShown && time.Since(shown) >= drainProgress:
			shown, lastShown = time.Now(), left.messages
			cmd.PrintErrf("%s: messages left: %d\n", left.manager, left.messages)
		}
	}
}

func (r remainder) report(cmd *cobra.Command) error {
	rows := [][]string{{"QUEUE", "MESSAGES", "STATUS", "WHY"}}
	for _, row := range r.rows {
		rows = append(rows, []string{row["QUEUE"], row["MSGS"], row["STATUS"], row["WHY"]})
	}
	if err := printTable(cmd, rows); err != nil {
		return err
	}
	return fmt.Errorf("%s is not empty; messages left: %d. The drain goes on until RESUME QMGR; run this again to watch it", r.manager, r.messages)
}

// printTable lines up cells that are safe to print.
func printTable(cmd *cobra.Command, rows [][]string) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, row := range rows {
		if _, err := fmt.Fprintln(table, strings.Join(row, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}
