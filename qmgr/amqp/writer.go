package amqp

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

const (
	// Deliveries pause while this much waits to be written.
	deliveryBacklogBytes = 256 << 10
	// Reading pauses while this much does: a client that never reads stops being answered.
	maxBacklogBytes = 1 << 20
)

// compose starts a performative. It must be sent before another is started.
func (c *connection) compose(performative codec.Descriptor) codec.Builder {
	return codec.Composite(c.scratch[:0], performative)
}

// composeWith composes an end or a close, whose only field is an error.
func (c *connection) composeWith(performative codec.Descriptor, f *failure) codec.Builder {
	return c.compose(performative).Value(f.encode(c.frameBytes))
}

// send queues a frame for the writer, unless the close has gone.
func (c *connection) send(channel uint16, performative codec.Builder, payload ...[]byte) {
	c.scratch = performative.Done()
	if c.move.stage != dismissed {
		c.pendingWrite().add(frameAMQP, channel, c.scratch, payload...)
	}
}

func (c *connection) pendingWrite() *writeBuffer {
	if c.out == nil {
		c.out = writeBuffers.Get().(*writeBuffer)
		c.wakeWriter()
	}
	return c.out
}

func (c *connection) wakeWriter() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *connection) backlogBytes() int {
	if c.out == nil {
		return 0
	}
	return c.out.size
}

func (c *connection) mayDeliver() bool {
	return c.writeErr == nil && c.backlogBytes() < deliveryBacklogBytes
}

// write is the writer goroutine. All that gathers during one write goes out in the next.
func (c *connection) write() {
	var beat <-chan time.Time
	if c.heartbeat > 0 {
		ticker := time.NewTicker(c.heartbeat)
		defer ticker.Stop()
		beat = ticker.C
	}
	var moveChanged <-chan struct{} // the first turn, for the open, sets it
	for finished := false; !finished; {
		beatDue := false
		select {
		case <-c.wake:
		case <-moveChanged:
		case <-beat:
			beatDue = true
		}
		var out *writeBuffer
		out, moveChanged, finished = c.takeWriteBuffer(beatDue)
		if out == nil {
			continue
		}
		_ = c.socket.SetWriteDeadline(time.Now().Add(c.limits.idle))
		if err := c.flush(out); err != nil {
			c.writeFailed(err)
		}
		writeBuffers.Put(out)
	}
}

// tlsRecordBytes is the most that one TLS record holds.
const tlsRecordBytes = 16 << 10

var recordWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, tlsRecordBytes) }}

// flush gathers a write buffer's parts for TLS, which would give each a record and a system call of its own.
func (c *connection) flush(out *writeBuffer) error {
	if _, secure := c.socket.(*tls.Conn); !secure || len(out.borrowed) == 0 {
		return out.flush(c.socket)
	}
	records := recordWriters.Get().(*bufio.Writer)
	defer recordWriters.Put(records)
	records.Reset(c.socket)
	defer records.Reset(nil)
	return cmp.Or(out.flush(records), records.Flush())
}

func (c *connection) takeWriteBuffer(beatDue bool) (out *writeBuffer, moveChanged <-chan struct{}, finished bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answerPuts()
	c.followMove()
	c.leaveIfIdle()
	if beatDue && c.out == nil && c.move.stage != dismissed {
		c.pendingWrite().add(frameAMQP, 0, nil)
	}
	out, c.out = c.out, nil
	c.written.Broadcast()
	c.resume()
	return out, c.move.changed, c.finished
}

// writeFailed stops deliveries. If the client has gone, the socket stays open:
// it may hold settlements that the reader has yet to act on.
func (c *connection) writeFailed(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writeErr == nil {
		c.writeErr = err
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_ = c.socket.Close()
	}
}

// resume gives each stalled link a turn, the longest stalled first, while there is room.
func (c *connection) resume() {
	for turns := len(c.stalled); turns > 0 && c.mayDeliver(); turns-- {
		l := c.stalled[0]
		c.stalled[0], c.stalled = nil, c.stalled[1:]
		l.stalled = false
		l.deliver()
	}
}
