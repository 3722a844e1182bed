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
)

const (
	drainPoll     = 50 * time.Millisecond
	drainProgress = time.Second
)

// remainder is what is still on a draining queue manager.
type remainder struct {
	manager  string
	rows     []record
	messages int
	// clients are the connections that the drain has yet to send away, if it does that.
	clients []record
}

func remainderOf(ctx context.Context, o operator) (left remainder, err error) {
	status, err := drainStatus(ctx, o)
	if err != nil {
		return left, err
	}
	// The clients come first, so that whatever one put before it left is counted next.
	if status["CLIENTS"] == "MOVE" {
		if left.clients, err = o.list(ctx, "DISPLAY CONN(*) WHERE(DOOR EQ AMQP)"); err != nil {
			return left, err
		}
	}
	if left.rows, err = o.list(ctx, "DISPLAY DRAINSTAT(*)"); err != nil {
		return left, err
	}
	for _, row := range left.rows {
		left.messages += row.number("MSGS")
	}
	// The list is also empty if the drain has been ended by RESUME QMGR, so ask which it is.
	if status, err = drainStatus(ctx, o); err == nil && status["DRAINING"] != "YES" {
		err = errors.New("the drain was ended by RESUME QMGR")
	}
	left.manager = status["QMNAME"]
	return left, err
}

func (r remainder) size() int { return r.messages + len(r.clients) }

func (r remainder) String() string {
	text := fmt.Sprintf("messages left: %d", r.messages)
	if len(r.clients) > 0 {
		text += fmt.Sprintf("; clients left: %d", len(r.clients))
	}
	return text
}

func (r remainder) allStuck() bool {
	return len(r.clients) == 0 && !slices.ContainsFunc(r.rows, func(row record) bool { return row["STATUS"] != "STUCK" })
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
		if least < 0 || left.size() < least {
			least, shrank = left.size(), time.Now()
		}
		switch {
		case left.size() == 0:
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s is empty, and stays out of the way until RESUME QMGR.\n", left.manager)
			return err
		case left.allStuck() || time.Since(shrank) >= wait || ctx.Err() != nil:
			return left.report(cmd)
		case left.size() != lastShown && time.Since(shown) >= drainProgress:
			shown, lastShown = time.Now(), left.size()
			cmd.PrintErrf("%s: %v\n", left.manager, left)
		}
	}
}

func (r remainder) report(cmd *cobra.Command) error {
	messages := [][]string{{"QUEUE", "MESSAGES", "STATUS", "WHY"}}
	for _, row := range r.rows {
		messages = append(messages, []string{row["QUEUE"], row["MSGS"], row["STATUS"], row["WHY"]})
	}
	clients := [][]string{{"CONN", "USER", "ADDRESS", "APPLICATION"}}
	for _, c := range r.clients {
		clients = append(clients, []string{c["CONN"], c["USERID"], c["CONNAME"], c["APPLTAG"]})
	}
	for _, table := range [][][]string{messages, clients} {
		if len(table) == 1 {
			continue
		}
		if err := printTable(cmd, table); err != nil {
			return err
		}
	}
	if len(r.clients) > 0 {
		cmd.PrintErrln("Each of those clients has yet to settle a message or end a transaction. STOP CONN sends one away at once, and backs that work out.")
	}
	return fmt.Errorf("%s is not empty; %v. The drain goes on until RESUME QMGR; run this again to watch it", r.manager, r)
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
