package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/qmgr/amqp"
	"github.com/siding-mq/siding/qmgr/daemon"
)

func perfCommand() *cobra.Command {
	var load amqp.Load
	var from []string
	var asJSON bool
	var tlsFiles remote.Options
	cmd := &cobra.Command{
		Use:   "perf QM QUEUE",
		Short: "Measure how fast messages pass through a queue",
		Long: `Put messages to a queue, get them again, and print the rate and the latency.

Confirmation is the time from a put to its confirmation, and Delivery to its
arrival at a consumer. It fails unless every confirmed message arrives exactly
once. Ctrl-C ends the puts early, and prints what was measured.

Define a queue for it alone, with a MAXDEPTH above any backlog that you will
build. It consumes what any run of perf has put there, so run one at a time.
At any other message it stops, and leaves that where it is.`,
		Example: `  siding perf QM1 PERF
  siding perf QM1 PERF --from QM2 --from QM3 --size 65536
  siding perf QM1 PERF --consumers 0 --count 1000000    # build a backlog
  siding perf QM1 PERF --producers 0                    # and drain it`,
		Args: operands(2),
	}
	set := cmd.Flags()
	set.StringArrayVar(&from, "from", nil, "get from the queue manager `QM`; repeat it for each host of the queue (default: the one put to)")
	set.IntVar(&load.Bytes, "size", 1024, "the size of each body, in `BYTES`: 32 or more")
	set.IntVar(&load.InFlight, "in-flight", 256, "each producer leaves `N` puts unconfirmed, up to 1024")
	set.IntVar(&load.Producers, "producers", 1, "put through `N` connections")
	set.IntVar(&load.Consumers, "consumers", 1, "get through `N` connections to each queue manager")
	set.IntVar(&load.Count, "count", 0, "stop after `N` puts, or with no producers N gets, instead of after --time")
	set.DurationVar(&load.Time, "time", 5*time.Second, "put for `D`")
	set.DurationVar(&load.Wait, "wait", 5*time.Second, "stop getting when nothing has come for `D`")
	set.BoolVar(&load.NonPersistent, "non-persistent", false, "put messages that do not survive a restart")
	set.BoolVar(&asJSON, "json", false, "print the result as a JSON object")
	addRemoteFlags(cmd, &tlsFiles, "amqp")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case set.Changed("count") && load.Count < 1:
			return errors.New("--count must be above zero")
		case set.Changed("time") && (load.Count > 0 || load.Producers == 0):
			return errors.New("--time is how long to put, so it goes with neither --count nor --producers 0")
		case len(from) > 0 && load.Consumers == 0:
			return errors.New("--from says where to get, so it does not go with --consumers 0")
		}
		load.Address = args[1]
		if load.Put, err = doorTo(cmd.Context(), args[0], tlsFiles); err != nil {
			return err
		}
		for _, target := range from {
			door, err := doorTo(cmd.Context(), target, tlsFiles)
			if err != nil {
				return err
			}
			load.Get = append(load.Get, door)
		}
		if len(from) == 0 {
			load.Get = []amqp.Door{load.Put}
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		result, err := load.Run(ctx)
		if got := result.Received + result.Stale; err != nil && result.Confirmed+got > 0 {
			return fmt.Errorf("%w; puts confirmed until then: %d; messages got: %d", err, result.Confirmed, got)
		} else if err != nil {
			return err
		}
		report := newPerfReport(&load, result)
		if asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
		} else {
			err = report.print(cmd.OutOrStdout())
		}
		switch {
		case result.Repeated > 0:
			return fmt.Errorf("%d of the messages arrived more than once", result.Repeated)
		case result.Missing > 0 && load.Producers == 0:
			return fmt.Errorf("%s gave only %d of the %d messages, and no more for %v", load.Address, result.Received, load.Count, load.Wait)
		case result.Missing > 0:
			return fmt.Errorf("%d of the messages had not arrived after %v; stop any other consumer of %s, give --from for each queue manager that hosts it, or see where they wait with DISPLAY XMITSTAT(*)",
				result.Missing, load.Wait, load.Address)
		}
		return err
	}
	return cmd
}

// doorTo stays with the host that is active now, since a measurement across a failover would mean nothing.
func doorTo(ctx context.Context, target string, options remote.Options) (amqp.Door, error) {
	endpoints, err := options.Resolve(target, "amqp")
	if err != nil {
		return amqp.Door{}, err
	}
	if endpoints != nil {
		search := remote.Search[amqp.Door]{Close: func(amqp.Door) {}, Connect: func(ctx context.Context, e *remote.Endpoint) (amqp.Door, error) {
			door := amqp.Door{Dial: e.Dial, User: e.User, Password: e.Password}
			if len(endpoints) == 1 {
				return door, nil
			}
			probe, err := door.Connect(ctx, remote.ConnectTimeout)
			if err == nil {
				err = probe.Close()
			}
			return door, err
		}}
		door, _, err := search.Find(ctx, endpoints, remote.ConnectTimeout)
		return door, err
	}
	folder, err := daemon.Locate(target)
	return amqp.Door{Dial: func(context.Context) (net.Conn, error) { return folder.DialAMQP() }}, err
}

// perfReport is also the shape of --json.
type perfReport struct {
	Rate         float64     `json:"messagesPerSecond"`
	Seconds      float64     `json:"seconds"`
	Bytes        int         `json:"size"`
	Confirmed    int         `json:"confirmed"`
	Received     int         `json:"received"`
	Missing      int         `json:"missing"`
	Repeated     int         `json:"repeated"`
	Full         int         `json:"refusedAsFull"`
	Stale        int         `json:"fromEarlierRuns"`
	Confirmation perfLatency `json:"confirmation,omitzero"`
	Delivery     perfLatency `json:"delivery,omitzero"`
}

type perfLatency struct {
	Median float64 `json:"p50Ms"`
	P99    float64 `json:"p99Ms"`
}

func newPerfReport(load *amqp.Load, r amqp.LoadResult) perfReport {
	inMillis := func(l amqp.Latency) perfLatency {
		return perfLatency{float64(l.Median.Microseconds()) / 1e3, float64(l.P99.Microseconds()) / 1e3}
	}
	report := perfReport{
		Seconds: r.Elapsed.Seconds(), Bytes: load.Bytes, Confirmed: r.Confirmed, Received: r.Received,
		Missing: r.Missing, Repeated: r.Repeated, Full: r.Full, Stale: r.Stale,
		Confirmation: inMillis(r.Confirmation), Delivery: inMillis(r.Delivery),
	}
	moved := r.Received
	if load.Consumers == 0 {
		moved = r.Confirmed
	}
	if load.Producers == 0 {
		report.Bytes = 0
	}
	if r.Elapsed > 0 {
		report.Rate = math.Round(100*float64(moved)/report.Seconds) / 100
	}
	return report
}

func (r perfReport) print(out io.Writer) error {
	text := fmt.Sprintf("Messages      %d confirmed, %d received, in %.2f s\nRate          %.0f a second", r.Confirmed, r.Received, r.Seconds, r.Rate)
	if r.Bytes > 0 {
		text += fmt.Sprintf(", %.1f MiB/s", r.Rate*float64(r.Bytes)/(1<<20))
	}
	text += "\n" + r.Confirmation.line("Confirmation") + r.Delivery.line("Delivery")
	if r.Full > 0 {
		text += fmt.Sprintf("Refused       %d, as the queue was full; raise its MAXDEPTH for a steady figure\n", r.Full)
	}
	if r.Stale > 0 {
		text += fmt.Sprintf("Not counted   %d that another run had put, which were consumed too\n", r.Stale)
	}
	_, err := io.WriteString(out, text)
	return err
}

func (l perfLatency) line(name string) string {
	if l == (perfLatency{}) {
		return ""
	}
	return fmt.Sprintf("%-13s p50 %.2f ms, p99 %.2f ms\n", name, l.Median, l.P99)
}
