package proxy

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	// A stream is carried in pieces of up to pieceBytes. One that is lost is tried again after resendAfter, and holds up the rest.
	pieceBytes  = 64 << 10
	resendAfter = 50 * time.Millisecond
)

// FrontStreams opens a TCP port that leads to an instance's own, and returns its address.
// Callers names the instances that call it by their IP addresses. Nothing harms any other caller.
func (p *Proxy) FrontStreams(instance, target string, callers map[netip.Addr]string) (string, error) {
	front, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fronts = append(p.fronts, front)
	p.workers.Go(func() {
		for {
			caller, err := front.Accept()
			if err != nil {
				return
			}
			from := callers[caller.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()]
			p.workers.Go(func() { p.relay(Path{from, instance}, caller, target) })
		}
	})
	return front.Addr().String(), nil
}

// relay carries one connection both ways. When either way ends, so does the other.
func (p *Proxy) relay(path Path, caller net.Conn, target string) {
	ctx, end := context.WithCancel(p.open)
	defer end()
	context.AfterFunc(ctx, func() { _ = caller.Close() })
	if !p.awaitPassage(ctx, path) {
		return
	}
	called, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = called.Close() })
	var ways sync.WaitGroup
	ways.Go(func() {
		defer end()
		p.pour(ctx, path, caller, called)
	})
	ways.Go(func() {
		defer end()
		p.pour(ctx, Path{path.To, path.From}, called, caller)
	})
	ways.Wait()
}

// pour copies one way. The stream's end has to pass as its bytes do, so a partition hides it.
func (p *Proxy) pour(ctx context.Context, path Path, from, to net.Conn) {
	piece := make([]byte, pieceBytes)
	for {
		n, err := from.Read(piece)
		if !p.awaitPassage(ctx, path) || err != nil {
			return
		}
		_, _ = to.Write(piece[:n]) // if that end has gone, the other way says so
	}
}

// awaitPassage reports whether a piece has got through before ctx ended.
func (p *Proxy) awaitPassage(ctx context.Context, path Path) bool {
	for {
		p.mu.Lock()
		copies, delay := p.draw(path)
		p.mu.Unlock()
		if copies == 0 {
			delay = resendAfter
		}
		if delay > 0 {
			select {
			case <-time.After(delay):
			case <-ctx.Done():
				return false
			}
		}
		if copies > 0 {
			return true
		}
	}
}
