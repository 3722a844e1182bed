// Package proxy carries UDP between loopback ports, and loses, delays and
// repeats datagrams on request. Each direction between two members is a path of
// its own, so a fault can be one-way. It carries TCP too, which can only be held up.
package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// idleFor is how long a caller is remembered after its last answer.
	idleFor     = 20 * time.Second
	bufferBytes = 4 << 20
)

// Path is one direction between two members.
type Path struct{ From, To string }

// Harm is what is done to each datagram on some paths.
type Harm struct {
	Paths []Path
	// Loss and Repeat are chances, from 0 to 1.
	Loss, Repeat float64
	// A datagram waits for Delay and a random part of Jitter, so Jitter reorders.
	Delay, Jitter time.Duration
}

// Counts says what became of the datagrams.
type Counts struct{ Seen, Lost, Delayed, Repeated int }

// Proxy stands in front of some members' ports.
type Proxy struct {
	owner   func(netip.AddrPort) string
	workers sync.WaitGroup
	// open ends at Close.
	open  context.Context
	close context.CancelFunc

	mu     sync.Mutex
	random *rand.Rand
	fronts []io.Closer
	harms  []*Harm
	counts Counts
}

// New returns a proxy with no ports. Owner names the member that sends from an
// address, or returns "" to have the datagram ignored.
func New(seed uint64, owner func(netip.AddrPort) string) *Proxy {
	p := &Proxy{owner: owner, random: rand.New(rand.NewPCG(seed, 0))}
	p.open, p.close = context.WithCancel(context.Background())
	return p
}

// Front opens a port that leads to a member's own, and returns it.
func (p *Proxy) Front(member string, port int) (int, error) {
	loopback := net.IPv4(127, 0, 0, 1)
	front, err := net.ListenUDP("udp", &net.UDPAddr{IP: loopback})
	if err != nil {
		return 0, err
	}
	_ = front.SetReadBuffer(bufferBytes) // a smaller one only loses more
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fronts = append(p.fronts, front)
	p.workers.Go(func() { p.forward(front, member, &net.UDPAddr{IP: loopback, Port: port}) })
	return front.LocalAddr().(*net.UDPAddr).Port, nil
}

// Inflict adds a harm to any others, until heal is called.
func (p *Proxy) Inflict(h Harm) (heal func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.harms = append(p.harms, &h)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.harms = slices.DeleteFunc(p.harms, func(other *Harm) bool { return other == &h })
	}
}

// Counts returns the totals so far.
func (p *Proxy) Counts() Counts {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts
}

// Close closes every port, and waits for the datagrams that are being delayed.
func (p *Proxy) Close() {
	p.close()
	p.mu.Lock()
	for _, front := range p.fronts {
		_ = front.Close()
	}
	p.mu.Unlock()
	p.workers.Wait()
}

// A route is one caller's way to a member, through a socket of its own.
type route struct {
	path Path
	back *net.UDPConn
}

func (p *Proxy) forward(front *net.UDPConn, member string, target *net.UDPAddr) {
	var routes sync.Map // of the caller's address
	defer routes.Range(func(_, r any) bool {
		_ = r.(route).back.Close()
		return true
	})
	datagram := make([]byte, 1<<16)
	for {
		n, caller, err := front.ReadFromUDPAddrPort(datagram)
		if err != nil {
			return
		}
		known, ok := routes.Load(caller)
		r, _ := known.(route)
		if !ok {
			r.path = Path{p.owner(caller), member}
			if r.path.From == "" {
				continue
			}
			if r.back, err = net.DialUDP("udp", nil, target); err != nil {
				continue
			}
			routes.Store(caller, r)
			p.workers.Go(func() {
				defer routes.Delete(caller)
				p.answer(r, front, caller)
			})
		}
		p.carry(r.path, datagram[:n], func(b []byte) { _, _ = r.back.Write(b) })
	}
}

func (p *Proxy) answer(r route, front *net.UDPConn, caller netip.AddrPort) {
	defer func() { _ = r.back.Close() }()
	_ = r.back.SetReadBuffer(bufferBytes)
	datagram := make([]byte, 1<<16)
	for {
		_ = r.back.SetReadDeadline(time.Now().Add(idleFor)) // if the socket has gone, the read says so
		n, err := r.back.Read(datagram)
		if errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		if err == nil { // otherwise the member is down
			p.carry(Path{r.path.To, r.path.From}, datagram[:n], func(b []byte) { _, _ = front.WriteToUDPAddrPort(b, caller) })
		}
	}
}

func (p *Proxy) carry(path Path, datagram []byte, deliver func([]byte)) {
	copies, delay := p.fate(path)
	for range copies {
		if delay == 0 {
			deliver(datagram)
			continue
		}
		late := bytes.Clone(datagram)
		p.workers.Go(func() {
			time.Sleep(delay)
			deliver(late)
		})
	}
}

func (p *Proxy) fate(path Path) (copies int, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	copies, delay = p.draw(path)
	p.counts.Seen++
	if copies == 0 {
		p.counts.Lost++
	} else {
		p.counts.Repeated += copies - 1
	}
	if delay > 0 {
		p.counts.Delayed++
	}
	return copies, delay
}

// draw applies the harms to one packet. The caller holds the lock.
func (p *Proxy) draw(path Path) (copies int, delay time.Duration) {
	copies = 1
	for _, h := range p.harms {
		if !slices.Contains(h.Paths, path) {
			continue
		}
		if p.random.Float64() < h.Loss {
			return 0, 0
		}
		if p.random.Float64() < h.Repeat {
			copies = 2
		}
		delay += h.Delay + time.Duration(p.random.Float64()*float64(h.Jitter))
	}
	return copies, delay
}
