package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quic-go/quic-go"
)

// dialGap is the head start that each address has over the next, unless the target gives another.
const dialGap = 250 * time.Millisecond

// errAddressesChanged ends a dial whose target has new addresses. It is no failure of the channel.
var errAddressesChanged = errors.New("the channel's addresses have changed")

// errNotNeeded ends a connection that has lost a race.
var errNotNeeded = errors.New("the connection is not needed")

// dialing is one attempt to reach a target. It starts on the addresses in order,
// a gap apart or as soon as one fails, and leaves the earlier ones running.
//
// Only the QUIC handshakes race. The hello is said on one connection at a time,
// because a receiver takes each hello to replace that sender's last connection.
// So its host never hears of a connection that lost the race.
type dialing struct {
	network *Network
	target  Target
	// peerIsUp, if not nil, signals that the addresses are worth dialling afresh, sooner
	// than QUIC would retransmit. Replan then gives the target as it is now.
	peerIsUp <-chan struct{}
	replan   func() Target

	waiting []dialStep
	// unfinished counts the steps, waiting or running, that are not repeats. The attempt fails when it reaches zero.
	unfinished int
	// cancelRepeat ends the latest repeat of each step, so that no more than one runs.
	cancelRepeat map[dialStep]context.CancelFunc
	outcomes     chan stepOutcome
	running      sync.WaitGroup
	failure      dialFailure
}

// dialStep is the look-up of one of a target's addresses or, once remote is known, a handshake.
type dialStep struct {
	address string
	remote  netip.AddrPort
	// repeat marks a step that peerIsUp asked for. It runs beside the original, and neither delays nor prolongs the attempt.
	repeat bool
}

func (s dialStep) String() string {
	if _, err := netip.ParseAddrPort(s.address); err == nil || !s.remote.IsValid() {
		return s.address
	}
	return fmt.Sprintf("%s (%s)", s.address, s.remote.Addr())
}

// stepOutcome has what a look-up found, the connection that a handshake made, or an error.
type stepOutcome struct {
	step  dialStep
	found []dialStep
	conn  *quic.Conn
	err   error
}

// run returns a link, living under ctx, to the first address whose answer passes the check, even a refusal.
// Every other step has ended by then.
func (d *dialing) run(ctx context.Context) (*Link, Answer, error) {
	if len(d.target.Addresses) == 0 {
		return nil, Answer{}, errors.New("the channel has no CONNAME")
	}
	steps, cancel := context.WithCancel(ctx)
	defer d.running.Wait()
	defer cancel()
	d.outcomes, d.cancelRepeat = make(chan stepOutcome), map[dialStep]context.CancelFunc{}
	d.unfinished, d.failure.limit = len(d.target.Addresses), d.silenceLimit()
	d.queueAddresses(false)
	next := time.NewTimer(0)
	defer next.Stop()
	for d.unfinished > 0 {
		// Repeats are queued only behind everything else, so that no address is kept from its turn.
		due, peerIsUp := next.C, d.peerIsUp
		if len(d.waiting) == 0 {
			due = nil
		} else {
			peerIsUp = nil
		}
		select {
		case <-ctx.Done():
			return nil, Answer{}, context.Cause(ctx)
		case <-due:
			d.start(steps, d.waiting[0])
			d.waiting = d.waiting[1:]
			next.Reset(d.gap())
		case <-peerIsUp:
			target := d.replan()
			if !slices.Equal(target.Addresses, d.target.Addresses) {
				return nil, Answer{}, errAddressesChanged
			}
			d.target = target
			d.queueAddresses(true)
		case outcome := <-d.outcomes:
			if outcome.conn != nil {
				link, answer, err := d.openLink(ctx, outcome.conn)
				if err == nil {
					return link, answer, nil
				}
				outcome.err = err
			}
			if outcome.err == nil {
				d.startFound(steps, outcome.found)
				next.Reset(d.gap())
			} else if !outcome.step.repeat {
				d.unfinished--
				d.failure.add(outcome.step, d.network.trust.explainAlert(outcome.err))
				next.Reset(0)
			}
		}
	}
	return nil, Answer{}, &d.failure
}

func (d *dialing) gap() time.Duration { return cmp.Or(d.target.Gap, dialGap) }

func (d *dialing) silenceLimit() time.Duration { return d.network.silenceLimit(d.target.Heartbeat) }

func (d *dialing) queueAddresses(repeat bool) {
	for _, address := range d.target.Addresses {
		d.waiting = append(d.waiting, dialStep{address: address, repeat: repeat})
	}
}

// startFound puts the handshakes that a look-up found in its place: the first at once, and the others next in turn.
func (d *dialing) startFound(ctx context.Context, found []dialStep) {
	if !found[0].repeat {
		d.unfinished += len(found) - 1
	}
	d.start(ctx, found[0])
	d.waiting = slices.Concat(found[1:], d.waiting)
}

func (d *dialing) start(ctx context.Context, step dialStep) {
	ctx, cancel := context.WithCancel(ctx)
	if step.repeat {
		if cancelEarlier := d.cancelRepeat[step]; cancelEarlier != nil {
			cancelEarlier()
		}
		d.cancelRepeat[step] = cancel
	}
	limit := d.silenceLimit()
	d.running.Go(func() {
		defer cancel()
		outcome := stepOutcome{step: step}
		if step.remote.IsValid() {
			outcome.conn, outcome.err = d.network.handshake(ctx, step.remote, limit)
		} else {
			outcome.found, outcome.err = d.network.resolve(ctx, step)
		}
		select {
		case d.outcomes <- outcome:
		case <-ctx.Done():
			if outcome.conn != nil {
				hangUp(outcome.conn, errNotNeeded)
			}
		}
	})
}

// openLink exchanges hellos on a connection, which it closes if that fails.
func (d *dialing) openLink(ctx context.Context, conn *quic.Conn) (*Link, Answer, error) {
	exchange, cancel := context.WithTimeout(ctx, d.silenceLimit())
	defer cancel()
	keepOpen := context.AfterFunc(exchange, func() { hangUp(conn, exchange.Err()) })
	control, answer, err := d.network.exchangeHellos(conn, d.target.Hello)
	if !keepOpen() {
		err = exchange.Err()
	}
	if err == nil && d.target.Check != nil {
		err = d.target.Check(answer)
	}
	if err != nil {
		hangUp(conn, err)
		return nil, Answer{}, err
	}
	link := d.network.newLink(ctx, conn, control, answer.From)
	link.version, link.Group, link.Release = answer.Version, answer.Group, answer.Release
	link.SetHeartbeat(d.target.Heartbeat)
	return link, answer, nil
}

// dialFailure says what became of each address.
type dialFailure struct {
	limit  time.Duration
	silent []string
	others []error
}

func (f *dialFailure) add(step dialStep, err error) {
	if failed, ok := errors.AsType[net.Error](err); ok && failed.Timeout() && step.remote.IsValid() {
		f.silent = append(f.silent, step.String())
	} else {
		f.others = append(f.others, fmt.Errorf("%s: %w", step, plainError(err)))
	}
}

func (f *dialFailure) Unwrap() []error { return f.others }

func (f *dialFailure) Error() string {
	var causes []string
	for _, err := range f.others {
		causes = append(causes, err.Error())
	}
	// The same failures must read the same in whatever order they came, since each new text is logged.
	slices.Sort(causes)
	if len(f.silent) > 0 {
		causes = append(causes, fmt.Sprintf("no answer from %s in %v; check that its queue manager is listening and that its port is open for UDP or TCP",
			strings.Join(slices.Sorted(slices.Values(f.silent)), " or "), f.limit))
	}
	return strings.Join(causes, "; ")
}
