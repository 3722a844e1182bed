package maint

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// carousel has tokens on a queue, and moves them from its head to its tail in units of work.
type carousel struct {
	manager  *qmgr.QueueManager
	producer *qmgr.Producer
	consumer *qmgr.Consumer
}

func newCarousel(t *testing.T, f Folder, tokens []string) *carousel {
	c := &carousel{manager: open(t, f)}
	check(t, c.manager.Define(mqsc.Object{Kind: mqsc.KindQLocal, Name: "Q"}))
	var err error
	c.producer, err = c.manager.OpenProducer("Q")
	check(t, err)
	t.Cleanup(c.producer.Close)
	c.consumer, err = c.manager.OpenConsumer("Q", qmgr.ConsumerOptions{})
	check(t, err)
	t.Cleanup(func() { check(t, c.consumer.Close()) })
	u := c.manager.Begin()
	for _, token := range tokens {
		check(t, c.producer.PutIn(t.Context(), u, qmgr.Message{Data: []byte(token), Persistence: qmgr.Persistent}))
	}
	check(t, u.Commit())
	return c
}

func (c *carousel) turn(ctx context.Context) error {
	u := c.manager.Begin()
	taken, err := c.consumer.Take(7)
	for _, d := range taken {
		if err == nil {
			err = c.producer.PutIn(ctx, u, qmgr.Message{Data: d.Data, Persistence: qmgr.Persistent})
		}
		if err == nil {
			err = c.consumer.SettleIn(u, d.ID, qmgr.Accepted)
		}
	}
	if err != nil {
		return err
	}
	return u.Commit()
}

// turning is a writer that lets the queue manager work between the writes of a backup.
type turning struct {
	io.Writer
	turn func() error
}

func (w turning) Write(data []byte) (int, error) {
	for range 5 {
		if err := w.turn(); err != nil {
			return 0, err
		}
	}
	return w.Writer.Write(data)
}

// bodies is a destination that keeps only those.
type bodies struct {
	nowhere
	all []string
}

func (b *bodies) Message(_ store.Message, body, _ []byte) error {
	b.all = append(b.all, string(body))
	return nil
}

func TestABackupIsOneMomentOfABusyQueueManager(t *testing.T) {
	var tokens []string
	for i := range 300 {
		tokens = append(tokens, fmt.Sprintf("%-*s", 10+i%2*20000, fmt.Sprintf("%03d", i)))
	}
	f := newFolder(t)
	c := newCarousel(t, f, tokens)
	heads := map[string]bool{}
	for range 3 {
		var backup bytes.Buffer
		check(t, Backup(turning{&backup, func() error { return c.turn(t.Context()) }}, f, c.manager))
		r, err := newReader(&backup, f.Name, quietly)
		check(t, err)
		var got bodies
		check(t, r.copyTo(&got))
		heads[got.all[0]] = true
		slices.Sort(got.all)
		if !slices.Equal(got.all, tokens) {
			t.Fatalf("it has %d tokens of %d, or has one twice", len(got.all), len(tokens))
		}
	}
	if len(heads) < 2 {
		t.Error("the tokens did not move")
	}
}
