package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/daemon"
)

// A client library keeps within the limits that it is told of, so these write AMQP by hand.

var null, yes, no = []byte{0x40}, []byte{0x41}, []byte{0x42}

func uint4(n int) []byte { return binary.BigEndian.AppendUint32([]byte{0x70}, uint32(n)) }

func sized(code byte, content []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{code}, uint32(len(content))), content...)
}

func text4(s string) []byte { return sized(0xb1, []byte(s)) }

func list4(items ...[]byte) []byte {
	return sized(0xd0, append(uint4(len(items))[1:], slices.Concat(items...)...))
}

func described(code byte, value []byte) []byte { return append([]byte{0, 0x53, code}, value...) }

// nested is a list within a list, to that many levels.
func nested(levels int) (value []byte) {
	for level := levels; level > 0; level-- {
		value = append(append(binary.BigEndian.AppendUint32(append(value, 0xd0), uint32(9*level-4)), 0, 0, 0), 1)
	}
	return append(value, null...)
}

// rawClient writes frames until the first error.
type rawClient struct {
	*bufio.Writer
	failed bool
}

func (c *rawClient) frame(channel int, code byte, payload []byte, fields ...[]byte) {
	body := described(code, list4(fields...))
	header := binary.BigEndian.AppendUint16(append(uint4(8 + len(body) + len(payload))[1:], 2, 0), uint16(channel))
	_, _ = c.Write(append(header, body...)) // the error stays, for the next write
	_, err := c.Write(payload)
	c.failed = err != nil
}

func (c *rawClient) begin(channel int) {
	c.frame(channel, 0x11, nil, null, uint4(0), uint4(1<<30), uint4(1<<30))
}

var toQ, toCoordinator = described(0x29, list4(text4("Q"))), described(0x30, list4())

func (c *rawClient) attach(handle int, target []byte) {
	c.frame(0, 0x12, nil, text4(fmt.Sprint(handle)), uint4(handle), no, null, null, described(0x28, list4()), target, null, null, uint4(0))
}

func (c *rawClient) transfer(handle, delivery int, more, payload []byte) {
	c.frame(0, 0x14, payload, uint4(handle), uint4(delivery), sized(0xb0, uint4(delivery)), uint4(0), no, more)
}

// start sends all but the last frame of a message of that size.
func (c *rawClient) start(handle, size int) {
	const sectionHead = 8
	chunk := make([]byte, 120<<10)
	c.transfer(handle, handle, yes, append([]byte{0, 0x53, 0x75, 0xb0}, uint4(size - sectionHead)[1:]...))
	for left := size - sectionHead; left > 0 && !c.failed; left -= len(chunk) {
		c.transfer(handle, handle, yes, chunk[:min(left, len(chunk))])
	}
}

// anError finds the condition of an AMQP error, and the description that follows it.
var anError = regexp.MustCompile(`(?s)\x00\x53\x1d.{3,15}?(amqp:.*)`)

// raw opens a connection and a session, has send write more, and closes. It returns the first error that comes back.
func (r rig) raw(send func(*rawClient)) error {
	socket := r.dial(daemon.Folder.DialAMQP)
	r.check(socket.SetDeadline(time.Now().Add(4 * patience)))
	sent := make(chan struct{})
	defer func() { _ = socket.Close(); <-sent }()
	go func() {
		defer close(sent)
		c := &rawClient{Writer: bufio.NewWriter(socket)}
		_, _ = c.WriteString("AMQP\x00\x01\x00\x00")
		c.frame(0, 0x10, nil, text4("raw"))
		c.begin(0)
		send(c)
		c.frame(0, 0x18, nil)
		_ = c.Flush() // the server's answer says how it went
	}()
	answers := bufio.NewReader(socket)
	_, err := answers.Discard(8)
	for size := uint32(0); err == nil; {
		if err = binary.Read(answers, binary.BigEndian, &size); err != nil {
			break
		}
		frame := make([]byte, size-4)
		_, err = io.ReadFull(answers, frame)
		if found := anError.FindSubmatch(frame); found != nil {
			return fmt.Errorf("%q", found[1])
		}
		if bytes.HasPrefix(frame[4:], described(0x18, nil)) {
			return nil
		}
	}
	return fmt.Errorf("no close was answered: %w", err)
}

func (r rig) dial(door func(daemon.Folder) (net.Conn, error)) net.Conn {
	folder, err := daemon.LocateIn(r.home, "QM1")
	r.check(err)
	var socket net.Conn
	// The kernel turns a caller away while the socket's backlog is full.
	r.check(eventually(patience, func() (err error) { socket, err = door(folder); return err }))
	r.Cleanup(func() { _ = socket.Close() })
	return socket
}
