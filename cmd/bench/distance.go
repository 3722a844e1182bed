package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"
)

func distance(b *bench) error {
	const roundTrip = 50 * time.Millisecond
	across := func(name, cluster string, delay time.Duration) (*contender, error) {
		near, far, err := b.siding.startPair(cluster)
		if err != nil {
			return nil, err
		}
		if delay >= 0 {
			port, err := relay(far, delay/2)
			if err != nil {
				return nil, err
			}
			conname := fmt.Sprintf("'%s(%d)'", loopback, port)
			if err := far.define("ALTER CHANNEL(TO." + far.name + ") CHLTYPE(CLUSRCVR) CONNAME(" + conname + ")"); err != nil {
				return nil, err
			}
			err = errors.Join(
				near.awaitRecords(1, "DISPLAY CLUSQMGR("+far.name+") WHERE(CONNAME EQ "+conname+")"),
				near.define("STOP CHANNEL(TO."+far.name+") STATUS(INACTIVE)", "START CHANNEL(TO."+far.name+")"),
				near.awaitRecords(1, "DISPLAY CHSTATUS(TO."+far.name+") WHERE(CONNAME EQ "+conname+")"),
			)
			if err != nil {
				return nil, err
			}
		}
		return near.perfing(name, []*manager{near, far}, "Q", append(from(far), fmt.Sprint("--count=", b.backlog/2))...), nil
	}
	direct, err1 := across("Loopback", "NEAR", -1)
	relayed, err2 := across("Through the relay, no delay", "RELAY", 0)
	distant, err3 := across("Through the relay, 50 ms", "FAR", roundTrip)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	err := b.compare(fmt.Sprintf("%d messages across a channel, by siding perf", b.backlog/2), b.slowRounds(), direct, relayed, distant)
	if err == nil && distant.samples[0].delivery < roundTrip/2 {
		err = errors.New("the channel did not go through the relay")
	}
	if err == nil {
		b.ratio("50 ms round trip: rate / loopback", rate, distant, direct, atLeast(0.5))
		b.ratio("50 ms round trip: rate / the relay with no delay", rate, distant, relayed, atLeast(0.5))
	}
	return err
}

// relay passes one sender's datagrams to a queue manager and back, each after a delay, until that ends.
func relay(to *manager, delay time.Duration) (port int, err error) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return 0, err
	}
	if err := errors.Join(conn.SetReadBuffer(8<<20), conn.SetWriteBuffer(8<<20)); err != nil {
		return 0, err
	}
	type datagram struct {
		data []byte
		to   netip.AddrPort
		due  time.Time
	}
	line, server := make(chan datagram, 1<<16), netip.MustParseAddrPort(loopback+":"+to.port)
	go func() {
		<-to.ended
		_ = conn.Close()
	}()
	go func() {
		defer close(line)
		var sender netip.AddrPort
		for buffer := make([]byte, 1<<16); ; {
			n, source, err := conn.ReadFromUDPAddrPort(buffer)
			if err != nil {
				return
			}
			d := datagram{bytes.Clone(buffer[:n]), sender, time.Now().Add(delay)}
			if source != server {
				sender, d.to = source, server
			}
			line <- d
		}
	}()
	go func() {
		for d := range line {
			time.Sleep(time.Until(d.due))
			_, _ = conn.WriteToUDPAddrPort(d.data, d.to)
		}
	}()
	return conn.LocalAddr().(*net.UDPAddr).Port, nil
}
