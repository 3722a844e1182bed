package main

import (
	"net"
	"sync"
)

const nobody = -1

// wires relays TCP between the nodes of a trio, and can cut one of them off. As in a real partition,
// nothing then passes in either direction, not even a close, and what was sent arrives once it has healed.
type wires struct {
	mu      sync.Mutex
	changed *sync.Cond
	cut     int
}

func newWires() *wires {
	w := &wires{cut: nobody}
	w.changed = sync.NewCond(&w.mu)
	return w
}

// cutOff isolates one node, or nobody.
func (w *wires) cutOff(node int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cut = node
	w.changed.Broadcast()
}

func (w *wires) awaitOpen(from, to int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.cut == from || w.cut == to {
		w.changed.Wait()
	}
}

// route gives the address to dial for the node that listens at an address: that one itself on nil wires, and else a relay's.
// Caller tells which node a connection comes from.
func (b *bench) route(w *wires, caller func(net.Addr) int, to int, address string) (string, error) {
	if w == nil {
		return address, nil
	}
	relayAddress, _ := freeAddress()
	listener, err := net.Listen("tcp", relayAddress)
	if err != nil {
		return "", err
	}
	b.opened = append(b.opened, listener)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go w.relay(conn, caller(conn.RemoteAddr()), to, address)
		}
	}()
	return relayAddress, nil
}

// only is the caller of a route that one node has to itself.
func only(node int) func(net.Addr) int { return func(net.Addr) int { return node } }

func (w *wires) relay(near net.Conn, from, to int, address string) {
	w.awaitOpen(from, to)
	far, err := net.Dial("tcp", address)
	if err != nil {
		_ = near.Close()
		return
	}
	pass := func(source, sink net.Conn) {
		defer func() { _ = sink.Close() }()
		for buffer := make([]byte, 64<<10); ; {
			n, readErr := source.Read(buffer)
			w.awaitOpen(from, to)
			if _, err := sink.Write(buffer[:n]); err != nil || readErr != nil {
				return
			}
		}
	}
	go pass(near, far)
	pass(far, near)
}
