package main

import (
	"bufio"
	"io"
	"math"
	"net"
	"os"
	"sync"
)

// The null server stores nothing: it confirms each put at once and hands it to the consumer.
// What go-amqp reaches against it is the most that any broker could show through that client.

// nullAddress is the variable that makes this program the null server.
const nullAddress = "SIDING_BENCH_NULL_SERVER"

// nullContender runs the server in a process of its own, as the brokers are.
func (b *bench) nullContender(t traffic) (*contender, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	address, _ := freeAddress()
	p, err := b.start("null", []string{nullAddress + "=" + address}, self)
	if err != nil {
		return nil, err
	}
	queue := amqpQueue{address, "Q"}
	return b.driving("Null server, go-amqp", t, b.throughAMQP(queue, queue), p), b.await(p, func() error { return b.canPut(queue) })
}

func runNullServer() error {
	listener, err := net.Listen("tcp", os.Getenv(nullAddress))
	if err != nil {
		return err
	}
	return serveNull(listener)
}

// serveNull serves one producer and one consumer at a time, each with one link on a connection of its own.
func serveNull(listener net.Listener) error {
	transfers := make(chan frame, 1024)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		c := &nullConnection{
			in: bufio.NewReaderSize(conn, 64<<10), out: bufio.NewWriterSize(conn, 64<<10),
			transfers: transfers, limits: make(chan uint32, 1),
			stopDelivering: func() {},
		}
		go func() {
			c.serve()
			c.stopDelivering()
			_ = conn.Close()
		}()
	}
}

type nullConnection struct {
	in        *bufio.Reader
	transfers chan frame
	// limits holds the latest count of deliveries that the consumer allows.
	limits chan uint32
	// stopDelivering returns once this connection can take no more of the next consumer's messages.
	stopDelivering func()
	// Puts are numbered from zero. Those from confirmed up to received await their confirmation.
	confirmed, received uint32

	writing sync.Mutex
	out     *bufio.Writer
}

func (c *nullConnection) send(kind performative, fields ...encoded) {
	c.writing.Lock()
	defer c.writing.Unlock()
	writeFrame(c.out, kind, nil, fields...)
	_ = c.out.Flush()
}

// echoHeader agrees to the protocol that the client names.
func (c *nullConnection) echoHeader() {
	_, _ = io.CopyN(struct{ io.Writer }{c.out}, c.in, 8)
	_ = c.out.Flush()
}

func (c *nullConnection) serve() {
	c.echoHeader()
	c.send(saslMechanismsFrame, encoded("\xa3\x05PLAIN"))
	if _, err := readFrame(c.in); err != nil {
		return
	}
	c.send(saslOutcomeFrame, encoded{0x50, 0})
	c.echoHeader()
	for {
		f, err := readFrame(c.in)
		if err != nil {
			return
		}
		c.answer(f)
		// One confirmation covers all the puts that came together, up to a part of the producer's window.
		if waiting := c.received - c.confirmed; waiting >= 64 || waiting > 0 && c.in.Buffered() == 0 {
			c.send(dispositionFrame, encodedTrue, encodeUint(c.confirmed), encodeUint(c.received-1), encodedTrue, encodedAccepted)
			c.confirmed = c.received
		}
	}
}

func (c *nullConnection) answer(f frame) {
	zero, plenty := encodeUint(0), encodeUint(math.MaxInt32)
	switch f.kind {
	case openFrame:
		c.send(openFrame, encoded("\xa1\x04null"), encodedNull, f.field(2))
	case beginFrame:
		c.send(beginFrame, encoded{0x60, 0, 0}, zero, plenty, plenty)
	case attachFrame:
		name, consumes, source, target := f.field(0), f.field(2).isTrue(), f.field(5), f.field(6)
		if consumes {
			c.send(attachFrame, name, zero, encodedFalse, encodedNull, encodedNull, source, target, encodedNull, encodedNull, zero)
			c.startDelivering()
			return
		}
		c.send(attachFrame, name, zero, encodedTrue, encodedNull, encodedNull, source, target)
		c.send(flowFrame, zero, plenty, zero, plenty, zero, zero, plenty)
	case flowFrame:
		if credit := f.field(6).uint(); credit > 0 {
			select {
			case <-c.limits:
			default:
			}
			c.limits <- f.field(5).uint() + credit
		}
	case transferFrame:
		c.transfers <- f
		if !continues(f) {
			c.received++
		}
	case detachFrame:
		c.stopDelivering()
		c.send(detachFrame, zero, encodedTrue)
	case endFrame, closeFrame:
		c.send(f.kind)
	}
}

func continues(transfer frame) bool { return transfer.field(5).isTrue() }

func (c *nullConnection) startDelivering() {
	stop := make(chan struct{})
	var delivering sync.WaitGroup
	delivering.Go(func() { c.deliver(stop) })
	c.stopDelivering = sync.OnceFunc(func() {
		close(stop)
		delivering.Wait()
	})
}

// deliver passes the producer's frames on, within the consumer's credit.
func (c *nullConnection) deliver(stop <-chan struct{}) {
	var delivered, limit uint32
	for {
		transfers := c.transfers
		if delivered == limit {
			transfers = nil
		}
		select {
		case <-stop:
			return
		case limit = <-c.limits:
		case f := <-transfers:
			c.writing.Lock()
			zero := encodeUint(0)
			writeFrame(c.out, transferFrame, f.payload, zero, encodeUint(delivered), f.field(2), zero, encodedFalse, f.field(5))
			if !continues(f) {
				delivered++
			}
			if len(transfers) == 0 || delivered == limit {
				_ = c.out.Flush()
			}
			c.writing.Unlock()
		}
	}
}
