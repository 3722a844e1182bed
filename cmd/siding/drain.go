package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/mqsc"
)

type drainOptions struct {
	wait         time.Duration
	clients, yes bool
	to           []string
	remote       remote.Options
}

func drainCommand() *cobra.Command {
	var d drainOptions
	cmd := &cobra.Command{
		Use:   "drain QM",
		Short: "Send new traffic elsewhere, and move a member's backlog to the other instances",
		Long: `Have the cluster send new traffic elsewhere, and move the member's unbound backlog
to the other instances of its queues. If that takes messages past a rank it says
so first, and on a terminal it asks.

Exits 0 once the member is empty. Otherwise it says what is left and why, and
exits 1. Either way the drain goes on, also after a restart, until RESUME QMGR.`,
		Example: "  siding drain QM2 --clients && siding stop QM2\n  echo 'RESUME QMGR' | siding mqsc QM2",
		Args:    operands(1),
		RunE:    d.run,
	}
	flags := cmd.Flags()
	flags.DurationVar(&d.wait, "wait", 10*time.Second, "stop watching when the backlog has not shrunk for `D`")
	flags.BoolVar(&d.clients, "clients", false, "also send the applications on its AMQP channels to other members, each between transactions")
	flags.StringSliceVar(&d.to, "clients-to", nil, "as --clients, and share those of Qpid JMS among these `HOST:PORT`s")
	flags.BoolVar(&d.yes, "yes", false, "do not ask before sending messages past a rank")
	addRemoteFlags(cmd, &d.remote, "http")
	return cmd
}

func (d *drainOptions) run(cmd *cobra.Command, args []string) error {
	if d.wait < 0 {
		return fmt.Errorf("--wait is %v, and cannot be negative", d.wait)
	}
	command, err := d.command()
	if err != nil {
		return err
	}
	o, err := dialOperator(cmd.Context(), args[0], d.remote)
	if err != nil {
		return err
	}
	defer func() { _ = o.Close() }()
	if warnOfRanks(cmd, o) && !d.yes && term.IsTerminal(int(os.Stdin.Fd())) {
		cmd.PrintErr("Drain all the same? [y/N] ")
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
			return errors.New("nothing was drained")
		}
	}
	_, notices, err := o.run(cmd.Context(), command)
	if err != nil {
		return err
	}
	for _, notice := range notices {
		cmd.PrintErrln(mqsc.Printable(notice))
	}
	return watchDrain(cmd, o, d.wait)
}

func (d *drainOptions) command() (string, error) {
	var connames []string
	for _, address := range d.to {
		host, port, _ := net.SplitHostPort(strings.TrimSpace(address)) // what it cannot split is refused next
		conname := host + "(" + port + ")"
		if _, err := mqsc.ParseConname(conname); err != nil || host == "" {
			return "", fmt.Errorf("--clients-to %q is not the HOST:PORT of an AMQP channel", address)
		}
		connames = append(connames, conname)
	}
	switch {
	case len(connames) > 0:
		return "DRAIN QMGR CLIENTS(MOVE) CONNAME(" + quoted(strings.Join(connames, ",")) + ")", nil
	case d.clients:
		return "DRAIN QMGR CLIENTS(MOVE)", nil
	}
	return "DRAIN QMGR", nil
}

// warnOfRanks says which ranks a drain that has yet to begin would pass, and reports whether there are any.
func warnOfRanks(cmd *cobra.Command, o operator) bool {
	if status, err := drainStatus(cmd.Context(), o); err != nil || status["DRAINING"] == "YES" {
		return false
	}
	// An earlier release refuses this, and is drained as it always was.
	rows, _ := o.list(cmd.Context(), "DISPLAY DRAINSTAT(*) RANKS")
	alike := map[string][]record{}
	for _, row := range rows {
		alike[row["WHY"]] = append(alike[row["WHY"]], row)
	}
	for _, why := range slices.Sorted(maps.Keys(alike)) {
		queues, messages := alike[why][0]["QUEUE"], 0
		if others := len(alike[why]) - 1; others > 0 {
			queues += " and " + countOf(others, "other queue")
		}
		for _, row := range alike[why] {
			messages += row.number("MSGS")
		}
		cmd.PrintErrf("Warning: the messages of %s (%d now) will go past a rank: %s\n", queues, messages, why)
	}
	return len(rows) > 0
}

func drainStatus(ctx context.Context, o operator) (record, error) {
	status, _, err := o.run(ctx, "DISPLAY QMSTATUS ALL")
	if len(status) != 1 {
		return nil, cmp.Or(err, errors.New("DISPLAY QMSTATUS gave no status"))
	}
	return status[0], nil
}
