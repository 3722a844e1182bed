package channel

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quic-go/quic-go/testutils/simnet"
)

const peerTimeout = 5 * time.Second

// fakeInternet is a network in memory, with its own host names. A packet to an address with no socket is lost.
type fakeInternet struct {
	// names gives each host's addresses. The look-up of "slow" never ends.
	names map[string][]string
	// delays says how long a packet to an IP address takes, where that is not a millisecond.
	delays map[string]time.Duration

	mu      sync.Mutex
	sockets map[string]*simnet.SimConn
	// dialled has each address that a sender has tried, in order of the first packet.
	dialled []string
}

var senderAddress = &net.UDPAddr{IP: net.IPv4(192, 0, 2, 99), Port: 50000}

func (f *fakeInternet) ListenPacket(address *net.UDPAddr) (net.PacketConn, error) {
	if address.Port == 0 {
		address = senderAddress
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sockets[address.String()] = simnet.NewSimConn(address, f)
	return f.sockets[address.String()], nil
}

func (f *fakeInternet) LookupHost(ctx context.Context, host string) (addresses []netip.Addr, err error) {
	if host == "slow" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if f.names[host] == nil {
		return nil, errors.New("no such host")
	}
	for _, address := range f.names[host] {
		addresses = append(addresses, netip.MustParseAddr(address))
	}
	return addresses, nil
}

func (f *fakeInternet) AddNode(net.Addr, simnet.PacketReceiver) {}

func (f *fakeInternet) SendPacket(p simnet.Packet) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	to := p.To.(*net.UDPAddr).IP.String()
	if to != senderAddress.IP.String() && !slices.Contains(f.dialled, to) {
		f.dialled = append(f.dialled, to)
	}
	if socket := f.sockets[p.To.String()]; socket != nil {
		time.AfterFunc(max(f.delays[to], time.Millisecond), func() { socket.RecvPacket(p) })
	}
	return nil
}

// dialTest is a sender A and a receiver B on a fakeInternet. It is the host of both.
type dialTest struct {
	fakeInternet
	t                *testing.T
	sender, receiver *Network
	began            time.Time
	answered         chan *Link
	failed           chan Failure
	// These are under mu.
	addresses []string
	hellos    int
}

func inMemory(t *testing.T, test func(*dialTest)) {
	synctest.Test(t, func(t *testing.T) {
		d := &dialTest{t: t, began: time.Now(), answered: make(chan *Link, 100), failed: make(chan Failure, 100)}
		d.sockets = map[string]*simnet.SimConn{}
		key := filepath.Join(t.TempDir(), "key")
		open := func(name string) *Network {
			trust, err := LoadTrust(key, name)
			check(t, err)
			n := NewNetworkOn(d, Identity{Name: name, QMID: name}, trust, peerTimeout)
			t.Cleanup(func() { check(t, n.Close()) })
			return n
		}
		d.sender, d.receiver = open("A"), open("B")
		test(d)
	})
}

func (d *dialTest) listen(hosts ...string) {
	for _, host := range hosts {
		address, err := ListenAddress(d, host, 1414)
		check(d.t, err)
		_, err = d.receiver.Listen(net.UDPAddrFromAddrPort(address), d)
		check(d.t, err)
	}
}

func (d *dialTest) setAddresses(addresses ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.addresses = addresses
}

func (d *dialTest) connect(addresses ...string) *Sender {
	d.setAddresses(addresses...)
	return d.sender.Connect(d)
}

// keepHurrying does to a sender what a stream of hellos from its peer does.
func (d *dialTest) keepHurrying(s *Sender, every time.Duration) {
	d.sender.workers.Go(func() {
		for d.sender.ctx.Err() == nil {
			time.Sleep(every)
			s.RetryNow()
		}
	})
}

// runsTo checks that the channel comes up at an address, with no failure, within a time from the start of the test.
func (d *dialTest) runsTo(address string, within time.Duration) *Link {
	d.t.Helper()
	select {
	case link := <-d.answered:
		if link.Address() != address {
			d.t.Errorf("it runs to %s, want %s", link.Address(), address)
		}
		return link
	case failure := <-d.failed:
		d.t.Fatal(failure.Cause)
	case <-time.After(within - time.Since(d.began)):
		d.t.Fatalf("it is not running after %v", within)
	}
	return nil
}

func (d *dialTest) Plan() (Target, Retry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return Target{Addresses: d.addresses}, Retry{ShortCount: 99, ShortDelay: time.Minute}
}

func (d *dialTest) Answered(link *Link, _ Answer) (Session, error) {
	d.answered <- link
	return idleSession{}, nil
}

func (d *dialTest) Failed(f Failure) { d.failed <- f }

func (d *dialTest) Admit(Hello, *Link) (ReceiverSession, string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hellos++
	return idleSession{}, "", nil
}

// idleSession is a session on which no lane is opened.
type idleSession struct{ ReceiverSession }

func (idleSession) Control([]byte) error { return nil }
func (idleSession) Closed(error)         {}

func TestASenderReachesTheOneAddressThatAnswers(t *testing.T) {
	names := map[string][]string{
		"two": {"192.0.2.1", "192.0.2.2"}, "v6": {"2001:db8::1"},
		"both": {"192.0.2.1", "192.0.2.2", "192.0.2.3", "2001:db8::1"},
	}
	for name, c := range map[string]struct {
		conname []string
		alive   string
		gaps    time.Duration
	}{
		"a host's second address":     {[]string{"two:1414"}, "192.0.2.2", 1},
		"a host with only IPv6":       {[]string{"v6:1414"}, "2001:db8::1", 0},
		"a host reached only by IPv6": {[]string{"both:1414"}, "2001:db8::1", 1},
		"after silent entries":        {[]string{"two:1414", "192.0.2.3:1414", "[2001:db8::1]:1414"}, "2001:db8::1", 3},
		"after a look-up that hangs":  {[]string{"slow:1414", "192.0.2.2:1414"}, "192.0.2.2", 1},
		"after a look-up that fails":  {[]string{"unknown:1414", "192.0.2.2:1414"}, "192.0.2.2", 0},
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(d *dialTest) {
				d.names = names
				d.listen(c.alive)
				d.connect(c.conname...)
				d.runsTo(net.JoinHostPort(c.alive, "1414"), c.gaps*dialGap+dialGap/2)
			})
		})
	}
}

func TestAddressesAreDialledInOrderUntilOneAnswers(t *testing.T) {
	inMemory(t, func(d *dialTest) {
		d.names = map[string][]string{"many": {"2001:db8::1", "2001:db8::2", "::ffff:192.0.2.2"}}
		d.listen("192.0.2.3", "192.0.2.4")
		d.connect("192.0.2.1:1414", "many:1414", "192.0.2.3:1414", "192.0.2.4:1414")
		d.runsTo("192.0.2.3:1414", 5*dialGap)
		time.Sleep(time.Minute)
		d.mu.Lock()
		defer d.mu.Unlock()
		if want := []string{"192.0.2.1", "192.0.2.2", "2001:db8::1", "2001:db8::2", "192.0.2.3"}; !slices.Equal(d.dialled, want) {
			d.t.Errorf("it dialled %v, want %v", d.dialled, want)
		}
	})
}

func TestHellosFromThePeerStarveNoAddress(t *testing.T) {
	for _, every := range []time.Duration{10 * time.Millisecond, 400 * time.Millisecond} {
		inMemory(t, func(d *dialTest) {
			d.delays = map[string]time.Duration{"192.0.2.4": 600 * time.Millisecond}
			d.listen("192.0.2.4")
			d.keepHurrying(d.connect("192.0.2.1:1414", "slow:1414", "192.0.2.3:1414", "192.0.2.4:1414"), every)
			d.runsTo("192.0.2.4:1414", 3*time.Second)
		})
	}
}

func TestHellosFromThePeerHideNoFailure(t *testing.T) {
	inMemory(t, func(d *dialTest) {
		d.names = map[string][]string{"dead": {"192.0.2.2"}}
		d.keepHurrying(d.connect("192.0.2.1:1414", "slow:1414", "unknown:1414", "dead:1414"), 400*time.Millisecond)
		time.Sleep(peerTimeout + 3*dialGap)
		if len(d.failed) != 1 {
			d.t.Fatalf("%d failures, want 1", len(d.failed))
		}
		got := (<-d.failed).Cause.Error()
		for _, want := range []string{"no answer from 192.0.2.1:1414 or dead:1414 (192.0.2.2) in 5s", "the look-up of slow got no answer in 5s", "unknown:1414: no such host"} {
			if !strings.Contains(got, want) {
				d.t.Errorf("%q does not say %q", got, want)
			}
		}
	})
}

func TestAHurriedSenderDoesNotWaitForARetransmission(t *testing.T) {
	const late = 3500 * time.Millisecond
	for conname, listener := range map[string]string{"its peer has started": "192.0.2.1", "its CONNAME has changed": "192.0.2.2"} {
		t.Run(conname, func(t *testing.T) {
			inMemory(t, func(d *dialTest) {
				sender := d.connect("192.0.2.1:1414")
				time.Sleep(late)
				d.listen(listener)
				d.setAddresses(listener + ":1414")
				sender.RetryNow()
				d.runsTo(listener+":1414", late+50*time.Millisecond)
			})
		})
	}
}

// The delays bring the first address's handshake in before, together with and after the second's.
func TestADialThatLosesNeverReachesTheReceiversHost(t *testing.T) {
	for delay := 200 * time.Millisecond; delay <= 500*time.Millisecond; delay += 25 * time.Millisecond {
		inMemory(t, func(d *dialTest) {
			d.delays = map[string]time.Duration{"192.0.2.1": delay, "192.0.2.2": 100 * time.Millisecond}
			d.listen("192.0.2.1", "192.0.2.2")
			d.connect("192.0.2.1:1414", "192.0.2.2:1414")
			link := <-d.answered
			time.Sleep(2 * time.Second)
			check(d.t, link.Ping(d.t.Context()))
			d.mu.Lock()
			defer d.mu.Unlock()
			if connections := d.receiver.incoming.Load(); d.hellos != 1 || connections != 1 {
				d.t.Errorf("at a delay of %v the receiver heard %d hellos and has %d connections", delay, d.hellos, connections)
			}
		})
	}
}

func TestTheLookUpOfAHostToListenOnHasADeadline(t *testing.T) {
	inMemory(t, func(d *dialTest) {
		if _, err := ListenAddress(d, "slow", 1414); err == nil || !strings.Contains(err.Error(), "no answer in 10s") {
			d.t.Errorf("got %v", err)
		}
	})
}
