package main

import (
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// freeTCP reserves ports as port does, but holds neither twin. So it holds the TCP port 1,000 higher, in a range of its own.
func (s *story) freeTCP(names []string) {
	for _, name := range names {
		s.Check(eventually(patience, func() error {
			port := 8100 + rand.IntN(800)
			token, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port+1000))
			if err != nil {
				return err
			}
			s.tb.Cleanup(func() { _ = token.Close() })
			s.Setenv(name+"_PORT", strconv.Itoa(port))
			s.Setenv(name+"_ADDR", "127.0.0.1("+strconv.Itoa(port)+")")
			probe, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
			if err != nil {
				return err
			}
			return probe.Close()
		}))
	}
}

// firewall forwards a TCP port, whose UDP twin is held and never read, to a queue manager's.
func (s *story) firewall(args []string) {
	name, port := args[0], reserveTCPPort(s.tb)
	front, err := net.Listen("tcp", "127.0.0.1:"+port)
	s.Check(err)
	target := "127.0.0.1:" + s.Getenv(name+"_PORT")
	var workers sync.WaitGroup
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	workers.Go(func() {
		for caller, err := front.Accept(); err == nil; caller, err = front.Accept() {
			back, err := net.Dial("tcp", target)
			if err != nil {
				_ = caller.Close()
				continue
			}
			workers.Go(func() { pass(back, caller) })
			workers.Go(func() { pass(caller, back) })
		}
	})
	s.tb.Cleanup(func() {
		_ = front.Close()
		workers.Wait()
	})
	s.Setenv(name+"_ADDR", "127.0.0.1("+port+")")
}
