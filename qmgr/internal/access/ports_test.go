package access

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// No socket is opened: the addresses are only judged.
func TestBeyondLoopbackAPortNeedsTLSOrAWaiver(t *testing.T) {
	for _, c := range []struct {
		address string
		values  map[mqsc.Attr]string
		allowed bool
	}{
		{"127.0.0.1", nil, true},
		{"::1", nil, true},
		{"0.0.0.0", nil, false},
		{"::", nil, false},
		{"192.0.2.1", nil, false},
		{"192.0.2.1", map[mqsc.Attr]string{"SSLCIPH": "ANY"}, true},
		{"192.0.2.1", map[mqsc.Attr]string{"PLAINTXT": "YES"}, true},
	} {
		err := checkPrivacy(mqsc.Object{Kind: mqsc.KindAMQP, Values: c.values}, &net.TCPAddr{IP: net.ParseIP(c.address)})
		if (err == nil) != c.allowed {
			t.Errorf("%s with %v: %v", c.address, c.values, err)
		}
	}
}

// unshared opens ports that no listener for queue managers has.
type unshared struct{ PortSockets }

func (unshared) ListenForClients(address *net.TCPAddr) (net.Listener, error) {
	return net.Listen("tcp", address.String())
}

// loadPorts starts a run whose door only waits, and reports why each port closed.
func (f *fixture) loadPorts() (*Ports, <-chan error) {
	ports, err := LoadPorts(PortsConfig{
		Lock: &f.lock, Store: f.store, Definitions: f.catalog, Certificates: f.config.Certificates, Log: f.config.Log, Bind: "127.0.0.1",
	})
	check(f.t, err)
	ports.Sockets = unshared{}
	closed := make(chan error, 2)
	ports.ServeWith(func(ctx context.Context, port ClientPort) {
		<-ctx.Done()
		_ = port.Close()
		closed <- context.Cause(ctx)
	})
	ports.Open()
	f.t.Cleanup(ports.Close)
	return ports, closed
}

func TestAChannelStaysStartedUntilItIsStopped(t *testing.T) {
	f := newFixture(t)
	first, _ := f.loadPorts()
	check(t, first.Start("APPS"))
	wantReason(t, "a second start", first.Start("APPS"), reason.ChannelActive)
	first.Close()

	second, closed := f.loadPorts()
	if statuses := second.Statuses(); len(statuses) != 1 || statuses[0].State != "RUNNING" {
		t.Fatalf("after a restart: %+v", statuses)
	}
	check(t, second.Stop("APPS"))
	wantReason(t, "what its clients are told", <-closed, reason.NotAvailable)
	if third, _ := f.loadPorts(); third.Started("APPS") {
		t.Error("a stopped channel is started after a restart")
	}
}

func TestAChannelWithTLSDoesNotStartWithoutACertificate(t *testing.T) {
	f := newFixture(t)
	f.define(mqsc.KindAMQP, "SECURE", map[mqsc.Attr]string{"SSLCIPH": "ANY"})
	ports, _ := f.loadPorts()
	if err := ports.Start("SECURE"); err == nil || !strings.Contains(err.Error(), ErrNoCertificate.Error()) || ports.Started("SECURE") {
		t.Errorf("got %v, with the channels %+v", err, ports.Statuses())
	}
}
