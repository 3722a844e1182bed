package channel

import (
	"context"
	"errors"
	"time"
)

// steadyAfter is how long a connection must last for its failure to start the retries afresh.
const steadyAfter = time.Second

// SenderHost is the host of one sender channel.
type SenderHost interface {
	// Plan is asked before each attempt and each wait, so that a change of settings is picked up.
	Plan() (Target, Retry)
	// Answered is given each answer, refusals too. An error fails the attempt.
	Answered(*Link, Answer) (Session, error)
	// Failed is told of each failed attempt or connection.
	Failed(Failure)
}

// Failure says why a sender is not running, and what it does next.
type Failure struct {
	Cause error
	// Next is when it tries again. If it is zero, the retries are used up and the sender has ended.
	Next                time.Time
	ShortLeft, LongLeft int
}

// Sender keeps one channel connected until it is stopped or out of retries.
type Sender struct {
	network *Network
	host    SenderHost
	stop    context.CancelCauseFunc
	// RetryNow signals both: skipWait for the wait between attempts, and redial for an attempt under way.
	skipWait, redial chan struct{}
}

// Connect starts a sender.
func (n *Network) Connect(host SenderHost) *Sender {
	ctx, stop := context.WithCancelCause(n.ctx)
	s := &Sender{network: n, host: host, stop: stop, skipWait: make(chan struct{}, 1), redial: make(chan struct{}, 1)}
	n.workers.Go(func() {
		defer stop(nil)
		s.run(ctx)
	})
	return s
}

// Stop ends the sender and tells its peer why. The host may still get a last call or two.
func (s *Sender) Stop(cause error) { s.stop(cause) }

// RetryNow cuts short the wait for the next attempt. An attempt under way goes on, and also dials its addresses afresh.
func (s *Sender) RetryNow() {
	signal(s.skipWait)
	signal(s.redial)
}

func (s *Sender) run(ctx context.Context) {
	var retries backoff
	for ctx.Err() == nil {
		lasted, cause := s.attempt(ctx)
		if ctx.Err() != nil || errors.Is(cause, errAddressesChanged) {
			continue
		}
		if lasted >= steadyAfter {
			retries = backoff{}
		}
		_, retry := s.host.Plan()
		delay, again := retries.next(retry)
		if !again {
			s.host.Failed(Failure{Cause: cause})
			return
		}
		s.host.Failed(Failure{cause, time.Now().Add(delay), retry.ShortCount - retries.short, retry.LongCount - retries.long})
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		case <-s.skipWait:
			retries = backoff{}
			// Each hello makes its receiver retry now, so without a pause two ends that refuse each other would spin.
			select {
			case <-ctx.Done():
			case <-time.After(firstRetry / 2):
			}
		}
	}
}

// attempt dials and runs the channel, and returns how long it ran and why it ended.
func (s *Sender) attempt(ctx context.Context) (time.Duration, error) {
	// This attempt answers any earlier call of RetryNow.
	clearSignal(s.skipWait)
	clearSignal(s.redial)
	dial := dialing{network: s.network, target: s.target(), peerIsUp: s.redial, replan: s.target}
	link, answer, err := dial.run(ctx)
	if err != nil {
		return 0, err
	}
	session, err := s.host.Answered(link, answer)
	if err != nil {
		link.end(err)
		hangUp(link.conn, err)
		return 0, err
	}
	err = link.run(session)
	return time.Since(link.opened), err
}

func (s *Sender) target() Target {
	target, _ := s.host.Plan()
	target.Hello.Purpose = Run
	return target
}

func clearSignal(c chan struct{}) {
	select {
	case <-c:
	default:
	}
}
