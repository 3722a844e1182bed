package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/amqp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// host is a queue manager with a queue Q, on a port whose connections a test can cut.
type host struct {
	net.Listener
	manager *qmgr.QueueManager
	// cut is asked before each write to a client. A connection that it cuts gets that write no more.
	cut atomic.Pointer[func() bool]
}

func startHost(t *testing.T, name string, queue map[mqsc.Attr]string) *host {
	dir, log, h := t.TempDir(), slog.New(slog.DiscardHandler), &host{}
	var err error
	h.manager, err = qmgr.Open(qmgr.Config{Name: name, Dir: dir, KeyFile: filepath.Join(dir, "key"), Isolated: true})
	must(t, err)
	must(t, h.manager.Define(mqsc.Object{Kind: mqsc.KindQLocal, Name: "Q", Values: queue}))
	h.Listener = listen(t)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- amqp.NewServer(h.manager, log).Serve(ctx, h) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; !errors.Is(err, net.ErrClosed) { // a test may have closed the port
			must(t, err)
		}
		must(t, h.manager.Close())
	})
	return h
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func (h *host) Accept() (net.Conn, error) {
	conn, err := h.Listener.Accept()
	return cuttable{conn, h}, err
}

type cuttable struct {
	net.Conn
	host *host
}

func (c cuttable) Write(p []byte) (int, error) {
	if cut := c.host.cut.Load(); cut != nil && (*cut)() {
		_ = c.Close()
	}
	return c.Conn.Write(p)
}

func (h *host) status() qmgr.QueueStatus {
	status, _ := h.manager.QueueStatus("Q")
	return status
}

// cutAt cuts a connection each time that a count has reached the next of some marks.
func (h *host) cutAt(count func(qmgr.QueueStatus) uint64, marks ...uint64) {
	var passed atomic.Int32
	h.cut.Store(new(func() bool {
		next := passed.Load()
		return int(next) < len(marks) && count(h.status()) >= marks[next] && passed.CompareAndSwap(next, next+1)
	}))
}

func puts(s qmgr.QueueStatus) uint64 { return s.Puts }
func gets(s qmgr.QueueStatus) uint64 { return s.Gets }

func dial(t *testing.T, hosts ...net.Listener) (c *Client, failovers *int) {
	var addresses []string
	for _, h := range hosts {
		addresses = append(addresses, h.Addr().String())
	}
	c, err := Dial(t.Context(), "amqp://"+strings.Join(addresses, ","), remote.Options{})
	must(t, err)
	t.Cleanup(c.Close)
	failovers = new(int)
	c.Notify = func(string) { *failovers++ }
	return c, failovers
}

func numbers(count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprint(i))
	}
	return all
}

func put(t *testing.T, c *Client, options PutOptions, count int) (PutResult, error) {
	bodies := make(chan []byte, count)
	for _, number := range numbers(count) {
		bodies <- []byte(number)
	}
	close(bodies)
	return c.Put(t.Context(), "Q", options, bodies)
}

func get(t *testing.T, c *Client, options GetOptions) (got []string, err error) {
	err = c.Get(t.Context(), "Q", options, func(_ context.Context, messages []*goamqp.Message) (int, error) {
		for _, m := range messages {
			got = append(got, string(m.GetData()))
		}
		return len(messages), nil
	})
	return got, err
}

func TestAPutCarriesOnAndStoresEachMessageOnceInOrder(t *testing.T) {
	h := startHost(t, "QM1", nil)
	frozen := listen(t) // it takes connections, and says nothing
	c, failovers := dial(t, frozen, h)
	h.cutAt(puts, 1, 1100, 2200)
	var confirmed []string
	result, err := put(t, c, PutOptions{Confirmed: func(body []byte) error {
		confirmed = append(confirmed, string(body))
		return nil
	}}, 2500)
	must(t, err)
	got, err := get(t, c, GetOptions{})
	must(t, err)
	if want := numbers(2500); result != (PutResult{accepted: 2500}) || !slices.Equal(confirmed, want) || !slices.Equal(got, want) || *failovers == 0 {
		t.Errorf("%v, %d were confirmed and %d stored, after %d failovers", result, len(confirmed), len(got), *failovers)
	}
}

func TestAPutDoesNotSendAgainWhatCouldBeStoredTwice(t *testing.T) {
	for name, c := range map[string]struct {
		options            PutOptions
		forgets, elsewhere bool
	}{
		"non-persistent":        {options: PutOptions{NonPersistent: true}},
		"no ids are kept":       {forgets: true},
		"another queue manager": {elsewhere: true},
	} {
		t.Run(name, func(t *testing.T) {
			h, second := startHost(t, "QM1", nil), listen(t)
			if c.forgets {
				must(t, h.manager.Define(mqsc.Object{Kind: mqsc.KindAddrSet, Name: "Q", Values: map[mqsc.Attr]string{"DUPWIN": "0"}}))
			}
			client, _ := dial(t, h, second)
			other := startHost(t, "QM2", nil)
			if c.elsewhere {
				client.failover.endpoints[0].URL.Host = other.Addr().String()
			}
			h.cutAt(puts, 1)
			result, err := put(t, client, c.options, 1)
			if err == nil || !strings.Contains(err.Error(), "(2009)") || result != (PutResult{inDoubt: 1}) || h.status().Puts+other.status().Puts != 1 {
				t.Errorf("%v; %v; %d and %d were stored", err, result, h.status().Puts, other.status().Puts)
			}
		})
	}
}

func TestARefusalAfterAFailoverEndsThePutWithItsCount(t *testing.T) {
	h := startHost(t, "QM1", map[mqsc.Attr]string{"MAXDEPTH": "1500"})
	c, _ := dial(t, h, listen(t))
	h.cutAt(puts, 1)
	result, err := put(t, c, PutOptions{}, 2000)
	if err == nil || !strings.Contains(err.Error(), "(2053)") || result != (PutResult{accepted: 1500}) {
		t.Errorf("%v; %v", err, result)
	}
}

func TestAGetCarriesOnToItsCount(t *testing.T) {
	h := startHost(t, "QM1", nil)
	c, failovers := dial(t, h, listen(t))
	_, err := put(t, c, PutOptions{}, 2000)
	must(t, err)
	h.cutAt(gets, 1)
	got, err := get(t, c, GetOptions{Count: 1500})
	must(t, err)
	rest, err := get(t, c, GetOptions{})
	must(t, err)
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(got, rest))))
	if len(got) != 1500 || len(all) != 2000 || *failovers != 1 {
		t.Errorf("it got %d, and then %d different ones in all, after %d failovers", len(got), len(all), *failovers)
	}
}
