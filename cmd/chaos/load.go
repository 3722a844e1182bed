//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siding-mq/siding/qmgr/amqp"
)

// A load is the applications: the producers and consumers of every flow.
type load struct {
	ledger *ledger
	// fail ends the run.
	fail func(error)
	// large is the odds, as one in so many, that a message is large.
	large   int
	workers sync.WaitGroup
	// producers lists each one as many times as its flow's weight, so that a random pick follows the weights.
	producers []*producer
	// settling is set while the cluster settles. Clients then neither vanish nor roll back, and intermittent consumers stay away.
	settling      atomic.Bool
	lastBindingID atomic.Uint64
	// acknowledging counts the consumers whose acknowledgement is not yet in the ledger.
	acknowledging atomic.Int32
}

// An application is one client, which connects again whenever its connection ends.
type application struct {
	*load
	member *member
	queue  string
	random *rand.Rand
	// keepsOrder means that the flow is checked for order. Such a client never drops its connection,
	// since a new connection could overtake what the old one had left unfinished.
	keepsOrder bool
}

// errVanished ends a connection that the client means to drop.
var errVanished = errors.New("the client vanished")

func (l *load) start(ctx context.Context, c *cluster, seed uint64) {
	seeds := rand.New(rand.NewPCG(seed, 1))
	app := func(member rune, queue string, keepsOrder bool) application {
		return application{l, c.member(string(member)), queue, rand.New(rand.NewPCG(seeds.Uint64(), 0)), keepsOrder}
	}
	for i, f := range flows {
		for _, name := range f.producers {
			p := &producer{application: app(name, f.address, f.ordered), flow: uint8(i), requests: make(chan int, maxRequests)}
			for range f.weight {
				l.producers = append(l.producers, p)
			}
			l.workers.Go(func() { p.reconnect(ctx, p.produce) })
		}
		for _, queue := range f.queueNames() {
			for _, name := range f.placementOf(queue).hosts {
				c := consumer{application: app(name, queue, f.ordered), forwardTo: f.forwardTo, selector: f.selectors[string(name)], rejects: f.deadLetters, intermittent: strings.ContainsRune(f.intermittent, name)}
				l.workers.Go(func() { c.reconnect(ctx, c.consume) })
			}
		}
	}
	for _, name := range members {
		for _, queue := range []string{deadQueue, expiredQueue} {
			c := consumer{application: app(name, queue, false)}
			l.workers.Go(func() { c.reconnect(ctx, c.consume) })
		}
	}
}

// reconnect does the work on one connection after another. A connection that breaks is a problem, unless its
// instance was told to end. One of a group may also be deposed at any time, if only by a busy machine, but may refuse nothing.
func (a *application) reconnect(ctx context.Context, work func(context.Context, *amqp.Client) error) {
	for pause := time.Duration(0); sleep(ctx, pause); {
		pause = time.Duration(10+a.random.IntN(60)) * time.Millisecond
		active, err := a.member.active()
		if err != nil {
			continue
		}
		served := active.process.Load()
		conn, err := active.connect()
		if err != nil {
			continue
		}
		if err = work(ctx, conn); err == nil {
			err = conn.Close()
		}
		conn.Drop()
		switch about := fmt.Sprintf("a client of %s on %v", a.queue, active); {
		case errors.Is(err, os.ErrDeadlineExceeded):
			a.ledger.persistent.Stuck("%s had no answer in %v", about, waitLimit)
			a.fail(errUnsettled)
		case err == nil, errors.Is(err, errVanished), served.toldToEnd.Load(), ctx.Err() != nil:
		case a.member.isReplicated() && !isRefusal(err):
		default:
			a.ledger.problem("%s failed with no fault to explain it: %v", about, err)
		}
	}
}

// sometimes is true once in n times, unless the cluster is settling.
func (a *application) sometimes(n int) bool { return a.random.IntN(n) == 0 && !a.settling.Load() }

func (a *application) vanishes() bool { return !a.keepsOrder && a.sometimes(60) }

// finish ends a transaction, mostly by a commit, and notes what became of its puts.
func (a *application) finish(conn *amqp.Client, t []byte, puts []label) (commit bool, err error) {
	if a.vanishes() {
		a.ledger.transactionEnded(false, false, puts)
		return false, errVanished
	}
	commit = !a.sometimes(6)
	err = conn.End(t, commit)
	a.ledger.transactionEnded(commit, err == nil, puts)
	return commit, err
}
