//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/amqp"
)

// syncDelay is added to each sync of the slow member.
const syncDelay = 80 * time.Millisecond

// A slowDisk is a cluster of two, where strace delays the syncs of one. Each hosts a queue named as itself.
type slowDisk struct {
	*testing.T
	slow, fast *instance
}

func newSlowDisk(t *testing.T) slowDisk {
	slowed := underStrace(t, os.DevNull, "-e", fmt.Sprintf("inject=%s:delay_exit=%d", syncCalls, syncDelay.Microseconds()))
	c, home, program := newCluster(0), t.TempDir(), sidingBinary(t)
	t.Cleanup(c.close)
	for name, command := range map[string][]string{"SLOW": slowed, "FAST": {program}} {
		must(t, c.add(name, 1, home, command, func(err error) { t.Error(err) }))
	}
	must(t, c.form(t.Context(), func(m *member) []string { return []string{"DEFINE QLOCAL(" + m.name + ") " + clustered} }))
	return slowDisk{t, c.member("SLOW").instances[0], c.member("FAST").instances[0]}
}

// clients are a producer and a consumer of one queue. The producer may be on another member than the queue.
type clients struct {
	*testing.T
	producer, consumer *amqp.Client
	size               int
}

func connectClients(t *testing.T, through, host *instance) clients {
	s := clients{T: t, size: 100}
	var err error
	s.producer, err = through.connect()
	must(t, err)
	s.consumer, err = host.connect()
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(s.producer.Close(), s.consumer.Close())) })
	must(t, s.producer.OpenSender(host.name))
	must(t, s.consumer.OpenReceiver(host.name, ""))
	return s
}

func (s clients) put(persistent bool, in []byte) uint32 {
	m := goamqp.NewMessage(make([]byte, s.size))
	m.Header = &goamqp.MessageHeader{Durable: persistent}
	data, err := m.MarshalBinary()
	must(s.T, err)
	id, err := s.producer.Put(data, in)
	must(s.T, err)
	return id
}

func (s clients) confirmedPut() { must(s.T, s.producer.Confirmed(s.put(true, nil))) }

// startPut sends a put, and does not wait for its confirmation. A declare, which needs no disk, is what sends it.
func (s clients) startPut() {
	s.put(true, nil)
	s.begin(s.producer)
}

func (s clients) begin(conn *amqp.Client) []byte {
	t, err := conn.Begin()
	must(s.T, err)
	return t
}

func (s clients) receive() {
	must(s.T, eventually(s.Context(), func() error {
		got, err := s.consumer.Receive(1, time.Second)
		if err == nil && got == nil {
			err = errors.New("no message came")
		}
		return err
	}))
}

func (s clients) accept() { must(s.T, s.consumer.Accept(nil)) }

func (s clients) consume() {
	s.receive()
	s.accept()
}

// A kill cannot show that a message was synced, because the page cache outlives
// the process. But what waits for a sync takes at least as long as the sync does.
func TestNothingIsConfirmedBeforeItIsSynced(t *testing.T) {
	d := newSlowDisk(t)
	// Each case times one action. It must start when the disk is idle, or an earlier sync could be what it waits for.
	for _, c := range []struct {
		name          string
		through, host *instance
		play          func(s clients, timed func(func()))
	}{
		{"a put", d.slow, d.slow, func(s clients, timed func(func())) {
			timed(s.confirmedPut)
			s.consume()
		}},
		{"a large put", d.slow, d.slow, func(s clients, timed func(func())) {
			s.size = 100 << 10
			timed(s.confirmedPut)
			s.consume()
		}},
		{"a put for another member", d.slow, d.fast, func(s clients, timed func(func())) {
			timed(s.confirmedPut)
			s.consume()
		}},
		{"the commit of a put", d.slow, d.slow, func(s clients, timed func(func())) {
			t := s.begin(s.producer)
			must(s.T, s.producer.Confirmed(s.put(true, t)))
			timed(func() { must(s.T, s.producer.End(t, true)) })
			s.consume()
		}},
		{"the commit of a get", d.slow, d.slow, func(s clients, timed func(func())) {
			s.confirmedPut()
			t := s.begin(s.consumer)
			s.receive()
			must(s.T, s.consumer.Accept(t))
			timed(func() { must(s.T, s.consumer.End(t, true)) })
		}},
		{"the answer to an acknowledgement", d.slow, d.slow, func(s clients, timed func(func())) {
			s.confirmedPut()
			s.receive()
			timed(s.accept)
		}},
		{"a delivery", d.slow, d.slow, deliver},
		{"sending on a channel", d.slow, d.fast, deliver},
		{"delivering from a channel", d.fast, d.slow, deliver},
		{"a channel's confirmation", d.fast, d.slow, func(s clients, timed func(func())) {
			timed(func() {
				s.confirmedPut()
				must(s.T, eventually(s.Context(), func() error { return transmitted(s.T, d.fast) }))
			})
			s.consume()
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := connectClients(t, c.through, c.host)
			for range 2 { // the first also opens a lane or takes a lease, which are syncs of their own
				c.play(s, func(action func()) {
					must(t, d.idle())
					began := time.Now()
					action()
					took := time.Since(began)
					t.Log(took)
					if took < syncDelay {
						t.Errorf("it took %v, though a sync takes over %v", took, syncDelay)
					}
				})
			}
		})
	}

	t.Run("but a non-persistent put does not wait", func(t *testing.T) {
		s := connectClients(t, d.slow, d.slow)
		must(t, eventually(t.Context(), func() error {
			began := time.Now()
			must(t, s.producer.Confirmed(s.put(false, nil)))
			if took := time.Since(began); took >= syncDelay/2 {
				return fmt.Errorf("it took %v, so the other times prove nothing", took)
			}
			t.Log(time.Since(began))
			return nil
		}))
	})
}

func deliver(s clients, timed func(func())) {
	timed(func() {
		s.startPut()
		s.receive()
	})
	s.accept()
}

// idle returns when the slow member has nothing left to write: a consumer's close is answered only then.
func (d slowDisk) idle() error {
	for _, m := range []*instance{d.slow, d.fast} {
		if err := eventually(d.Context(), func() error { return transmitted(d.T, m) }); err != nil {
			return err
		}
	}
	conn, err := d.slow.connect()
	if err != nil {
		return err
	}
	err = conn.OpenReceiver(d.slow.name, "")
	return errors.Join(err, conn.Close())
}

// transmitted returns nil once the member's channels have had all its messages confirmed.
func transmitted(t *testing.T, m *instance) error {
	records, err := m.run(t.Context(), "DISPLAY QLOCAL(SYSTEM.CLUSTER.TRANSMIT.QUEUE) CURDEPTH")
	if err == nil && records[0]["CURDEPTH"] != "0" {
		err = fmt.Errorf("%s has CURDEPTH(%s) on its transmission queue", m.name, records[0]["CURDEPTH"])
	}
	return err
}
