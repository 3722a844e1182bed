package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/daemon"
)

const (
	// instanceTimeout keeps a frozen instance from freezing a listing.
	instanceTimeout = 5 * time.Second
	instancePoll    = 50 * time.Millisecond
)

// instanceRecords are those of DISPLAY QMSTATUS TYPE(NATIVEHA).
type instanceRecords []record

func readInstances(ctx context.Context, folder daemon.Folder) (instanceRecords, error) {
	client, err := dialInstance(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(ctx, instanceTimeout)
	defer cancel()
	records, _, err := operator{client}.run(ctx, "DISPLAY QMSTATUS TYPE(NATIVEHA)")
	if err != nil {
		return nil, fmt.Errorf("this instance of %s does not answer: %w", folder.Name(), err)
	}
	return records, nil
}

// find returns the first record with a value, or nil.
func (all instanceRecords) find(attr mqsc.Attr, value string) record {
	if i := slices.IndexFunc(all, func(r record) bool { return r[attr] == value }); i >= 0 {
		return all[i]
	}
	return nil
}

func (all instanceRecords) local() record { return all.find("LOCAL", "YES") }

func (all instanceRecords) behind() instanceRecords {
	return slices.DeleteFunc(slices.Clone(all), func(r record) bool { return r["INSYNC"] == "YES" })
}

func (all instanceRecords) quorum() string {
	return fmt.Sprintf("%d/%d", len(all)-len(all.behind()), len(all))
}

// word writes a value of MQSC's, such as DISK FULL, as dspmq does.
func word(value string) string {
	if value == "" || value == "YES" || value == "NO" {
		return strings.ToLower(value)
	}
	return value[:1] + strings.ToLower(value[1:])
}

func (r record) kibibytes(attr mqsc.Attr) string {
	return humanize.IBytes(uint64(r.number(attr)) << 10)
}

// condition is an instance's HASTATUS, with how far a refill has got.
func (r record) condition() string {
	if r["REFILLSZ"] == "" {
		return word(r["HASTATUS"])
	}
	return fmt.Sprintf("%s, %d%% of %s", word(r["HASTATUS"]), 100*r.number("REFILLED")/max(1, r.number("REFILLSZ")), r.kibibytes("REFILLSZ"))
}

func listInstancesCommand() *cobra.Command {
	var wait bool
	cmd := &cobra.Command{
		Use:   "list QM",
		Short: "List the instances, as the one on this host sees them",
		Args:  operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := daemon.Locate(args[0])
			if err != nil {
				return err
			}
			all, err := readInstances(cmd.Context(), folder)
			if err == nil && wait {
				all, err = awaitInSync(cmd, folder, all)
			}
			if err != nil {
				return err
			}
			return all.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "first wait until one is active and all are in sync, and show the progress")
	return cmd
}

func awaitInSync(cmd *cobra.Command, folder daemon.Folder, all instanceRecords) (_ instanceRecords, err error) {
	meter := newProgressMeter(cmd, "Waiting for")
	defer meter.close()
	for err == nil && (all.find("ROLE", "ACTIVE") == nil || len(all.behind()) > 0) {
		var awaited []string
		for _, r := range all.behind() {
			awaited = append(awaited, fmt.Sprintf("%s (%s)", r["INSTANCE"], r.condition()))
		}
		if err = meter.say(func() string { return cmp.Or(strings.Join(awaited, ", "), "an election") }); err == nil {
			time.Sleep(instancePoll)
			all, err = readInstances(cmd.Context(), folder)
		}
	}
	return all, err
}

func (all instanceRecords) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	rows := "INSTANCE\tROLE\tADDRESS\tIN SYNC\tLOG\tBACKLOG\tRELEASE\tSTATE\n"
	notes := fmt.Sprintf("\nSeen from %s: %s in sync.\n", all.local()["INSTANCE"], all.quorum())
	if why := all.local()["EXPLAIN"]; why != "" {
		notes += "No instance is active: " + why + "\n"
	}
	for _, r := range all {
		cells := []string{r["INSTANCE"], word(r["ROLE"]), r["REPLADDR"], word(r["INSYNC"]), r["ACKLSN"], r.kibibytes("BACKLOG"), cmp.Or(r["VERSION"], "-"), r.condition()}
		rows += strings.Join(cells, "\t") + "\n"
		if r["LASTERR"] != "" {
			notes += fmt.Sprintf("Instance %s is refused: %s\n", r["INSTANCE"], r["LASTERR"])
		}
	}
	_, _ = io.WriteString(table, rows+notes) // Flush reports a failure
	return table.Flush()
}
