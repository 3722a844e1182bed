package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/cmd/siding/internal/client"
	"github.com/siding-mq/siding/qmgr/daemon"
)

const (
	user = "demo"
	// QM4 is down and up for these times in turn, so that a backlog parks and drains.
	downTime, upTime = 2 * time.Minute, 30 * time.Second
	// messageExpiry bounds what a demo that is left running keeps, whatever its user stops.
	messageExpiry = 10 * time.Minute
)

func addPayments(s *stage) {
	s.say("\n== A fourth member has the top rank for PAYMENTS.\n")
	s.start("QM4")
	s.mqsc("QM4", s.channel("CLUSRCVR", "QM4")+" CLWLRANK(9)", s.channel("CLUSSDR", "QM1"))
	for _, name := range []string{"QM3", "QM4"} {
		s.mqsc(name, "DEFINE QLOCAL(PAYMENTS) CLUSTER(DEMO) DEFBIND(NOTFIXED)")
	}
	s.mqsc("QM1", "DEFINE QLOCAL(INVOICES) CLUSTER(DEMO) DESCR('Put on QM2, and billed in batches')")
	s.await("QM1", "DISPLAY QCLUSTER(PAYMENTS) CLUSQMGR", "CLUSQMGR(QM3)", "CLUSQMGR(QM4)")
	s.await("QM2", "DISPLAY QCLUSTER(INVOICES) CLUSQMGR", "CLUSQMGR(QM1)")
}

// serve keeps the cluster busy until the stage's context ends.
func (s *stage) serve() error {
	addPayments(s)
	password := strings.ToLower(rand.Text()[:12])
	for name := range s.members {
		if s.err == nil {
			_, s.err = s.siding(name, password, "user", "add", name, user, "--admin")
		}
	}
	s.kill("QM4")

	ctx, cancel := context.WithCancel(s.ctx)
	t := &traffic{ctx: ctx, processes: s.processes()}
	defer t.running.Wait()
	defer cancel()
	t.start()

	s.say("\n== The cluster is running, with some traffic. Log in as %s, with the password %s\n", user, password)
	for _, m := range s.processes() {
		s.say("   %s  http://127.0.0.1:%d/%s", m.manager, m.port, s.role(m))
	}
	s.say("\nStart with QM1, where payments park while QM4 is down. QM4 returns for %.0f s after each %.0f s.", upTime.Seconds(), downTime.Seconds())
	s.say("For the command line: export SIDING_HOME=%s\nCtrl-C ends it all, and leaves nothing behind.\n", s.home)
	for s.err == nil && sleep(ctx, downTime) {
		s.start("QM4")
		if sleep(ctx, upTime) {
			s.kill("QM4")
		}
	}
	if s.ctx.Err() != nil {
		return nil
	}
	return s.err
}

// sleep waits, and reports whether ctx outlasted the wait.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// traffic is the demo's applications.
type traffic struct {
	ctx       context.Context
	processes []*member
	running   sync.WaitGroup
}

func (t *traffic) start() {
	t.produce("QM1", "WORK", 60)
	t.produce("QM1", "JOBS", 10)
	t.produce("QM1", "PAYMENTS", 15)
	t.produce("QM2", "INVOICES", 12)
	for _, name := range []string{"QM1", "QM2", "QM3"} {
		t.consume(name, "WORK", time.Hour, time.Second)
	}
	t.consume("QM3", "JOBS", time.Hour, time.Second)
	t.consume("QM3", "PAYMENTS", time.Hour, time.Second)
	t.consume("QM4", "PAYMENTS", time.Hour, time.Second)
	t.consume("QM1", "INVOICES", 0, 40*time.Second)
}

// repeat runs an application again after each rest. Its failures are expected:
// the demo takes members down, and its user may change anything.
func (t *traffic) repeat(manager string, rest time.Duration, run func(*client.Client)) {
	t.running.Go(func() {
		for running := true; running; running = sleep(t.ctx, rest) {
			if c := t.connect(manager); c != nil {
				run(c)
				c.Close()
			}
		}
	})
}

// connect returns nil if none of a queue manager's processes serves.
func (t *traffic) connect(manager string) *client.Client {
	for _, m := range t.processes {
		if folder, err := daemon.LocateIn(m.home, m.manager); err == nil && m.manager == manager {
			if c, err := client.DialFolder(t.ctx, folder); err == nil {
				return c
			}
		}
	}
	return nil
}

// produce puts at a rate that swells and ebbs around perSecond.
func (t *traffic) produce(manager, address string, perSecond float64) {
	bodies := make(chan []byte)
	t.running.Go(func() {
		defer close(bodies)
		for n, began := 1, time.Now(); ; n++ {
			rate := perSecond * (1 + 0.4*math.Sin(time.Since(began).Seconds()/9))
			select {
			case bodies <- fmt.Appendf(nil, `{"number":%d,"total":%d.%02d}`, n, n*37%500, n%100):
				sleep(t.ctx, time.Duration(float64(time.Second)/rate))
			case <-t.ctx.Done():
				return
			}
		}
	})
	options := client.PutOptions{Expiry: messageExpiry, Properties: map[string]any{"region": "eu"}}
	t.repeat(manager, time.Second, func(c *client.Client) { _, _ = c.Put(t.ctx, address, options, bodies) })
}

func (t *traffic) consume(manager, queue string, wait, rest time.Duration) {
	t.repeat(manager, rest, func(c *client.Client) {
		_ = c.Get(t.ctx, queue, client.GetOptions{Wait: wait}, func(_ context.Context, messages []*goamqp.Message) (int, error) { return len(messages), nil })
	})
}
