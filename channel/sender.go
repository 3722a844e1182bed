package channel

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// staleDial is the age from which a dial is restarted when its peer turns up,
	// rather than left to a retransmission that may be seconds away.
	staleDial = 300 * time.Millisecond
	// steady is how long a connection must last for its failure to start the retries afresh.
	steady = time.Second
)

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
	hurry   chan struct{}

	mu         sync.Mutex
	dialing    time.Time
	cancelDial context.CancelFunc
}

// Connect starts a sender.
func (n *Network) Connect(host SenderHost) *Sender {
	ctx, stop := context.WithCancelCause(n.ctx)
	s := &Sender{network: n, host: host, stop: stop, hurry: make(chan struct{}, 1)}
	n.workers.Go(func() {
		defer stop(nil)
		s.run(ctx)
	})
	return s
}

// Stop ends the sender and tells its peer why. The host may still get a last call or two.
func (s *Sender) Stop(cause error) { s.stop(cause) }

// RetryNow cuts short the wait for the next attempt.
func (s *Sender) RetryNow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	signal(s.hurry)
	if s.cancelDial != nil && time.Since(s.dialing) > staleDial {
		s.cancelDial()
	}
}

var errRedial = errors.New("dialling again")

func (s *Sender) run(ctx context.Context) {
	var retries backoff
	for ctx.Err() == nil {
		lasted, cause := s.attempt(ctx)
		if ctx.Err() != nil || errors.Is(cause, errRedial) {
			continue
		}
		if lasted >= steady {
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
		case <-s.hurry:
			retries = backoff{}
			// Two ends that refuse each other also hurry each other, and must not spin.
			select {
			case <-ctx.Done():
			case <-time.After(firstRetry / 2):
			}
		}
	}
}

// attempt dials and runs the channel, and returns how long it ran and why it ended.
func (s *Sender) attempt(ctx context.Context) (time.Duration, error) {
	dialing, cancel := context.WithCancel(ctx)
	defer cancel()
	s.setDial(cancel)
	target, _ := s.host.Plan()
	target.Hello.Purpose = Run
	link, answer, err := s.network.dial(dialing, ctx, target)
	s.setDial(nil)
	if err != nil {
		if dialing.Err() != nil {
			err = errRedial
		}
		return 0, err
	}
	session, err := s.host.Answered(link, answer)
	if err != nil {
		link.end(err)
		hangUp(link.conn, err)
		return 0, err
	}
	err = link.run(session)
	return time.Since(link.born), err
}

// setDial notes the start or end of a dial. A start answers any earlier call to hurry.
func (s *Sender) setDial(cancel context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dialing, s.cancelDial = time.Now(), cancel
	if cancel != nil {
		select {
		case <-s.hurry:
		default:
		}
	}
}
