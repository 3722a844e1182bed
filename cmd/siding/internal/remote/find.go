package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

const (
	// FailoverTimeout bounds the wait for another instance to become active, once one has been lost.
	FailoverTimeout = 30 * time.Second
	// SilenceTimeout is how long one of several hosts may say nothing before it is taken for lost.
	SilenceTimeout = 10 * time.Second

	// electionTime is long enough for instances that have a majority to choose an active one.
	electionTime = 3 * time.Second

	// headStart is how long each host has before the next is tried too, and retryDelay the pause between attempts on one.
	headStart  = 100 * time.Millisecond
	retryDelay = 50 * time.Millisecond
)

// The reason codes that bear on a search.
const (
	ConnectionBroken qmgr.Reason = 2009
	NotAuthorized    qmgr.Reason = 2035
	NotAvailable     qmgr.Reason = 2059
)

// Endpoints are the hosts of one URL. Several are the instances of a replicated queue manager.
type Endpoints []*Endpoint

// from returns the endpoints with one of them first.
func (all Endpoints) from(first *Endpoint) Endpoints {
	i := slices.Index(all, first)
	return slices.Concat(all[i:], all[:i])
}

// A Search looks for the endpoint at which a queue manager answers.
type Search[C any] struct {
	// Connect returns once the queue manager has answered, or ctx has ended. The connection must outlast ctx.
	Connect func(ctx context.Context, e *Endpoint) (C, error)
	// Close ends a connection that was made too late.
	Close func(C)
}

// Find tries a single endpoint once. Several it tries side by side, so that one that hangs holds up no other,
// and again until one answers or the time is up. A refused login ends that, since it would be refused anywhere.
func (s Search[C]) Find(ctx context.Context, all Endpoints, within time.Duration) (found C, at *Endpoint, err error) {
	if len(all) == 1 {
		found, err = s.Connect(ctx, all[0])
		return found, all[0], err
	}
	searching, stop := context.WithTimeout(ctx, within)
	defer stop()
	connections, errs := make([]C, len(all)), make([]error, len(all))
	var hosts sync.WaitGroup
	turn := make(chan struct{})
	close(turn)
	for i, e := range all {
		own, next := turn, make(chan struct{})
		turn = next
		hosts.Go(func() {
			<-own
			passTurn := sync.OnceFunc(func() { close(next) })
			defer passTurn()
			defer time.AfterFunc(headStart, passTurn).Stop()
			connections[i], errs[i] = s.keepTrying(searching, e, passTurn)
			stop()
		})
	}
	hosts.Wait()
	for i, err := range errs {
		if err == nil && at == nil {
			found, at = connections[i], all[i]
		} else if err == nil {
			s.Close(connections[i])
		}
	}
	if at != nil {
		return found, at, nil
	}
	if ctx.Err() != nil {
		return found, nil, ctx.Err()
	}
	return found, nil, whyNone(errs, within)
}

// keepTrying calls failed after each attempt that may be repeated, and returns the last error if none works.
func (s Search[C]) keepTrying(ctx context.Context, e *Endpoint, failed func()) (none C, last error) {
	last = fmt.Errorf("%s did not answer", &e.URL)
	for ctx.Err() == nil {
		connection, err := s.Connect(ctx, e)
		if err == nil || reasonOf(err) == NotAuthorized {
			return connection, err
		}
		if deadline, _ := ctx.Deadline(); time.Now().Before(deadline) && ctx.Err() == nil {
			last = err
		}
		failed()
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
		}
	}
	return none, last
}

func whyNone(errs []error, within time.Duration) error {
	var causes []string
	for _, err := range errs {
		if reasonOf(err) == NotAuthorized {
			return err
		}
		causes = append(causes, err.Error())
	}
	return fmt.Errorf("no host had the active queue manager within %v (%d): %s", within, NotAvailable, strings.Join(causes, "; "))
}

func reasonOf(err error) qmgr.Reason {
	if refusal, ok := errors.AsType[*qmgr.Refusal](err); ok {
		return refusal.Code
	}
	return 0
}
