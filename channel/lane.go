package channel

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/quic-go/quic-go"

	"github.com/siding-mq/siding/xmitq"
)

// laneBuffer is small because each end of each stream has one. Larger reads bypass it.
const laneBuffer = 4 << 10

var errNoMemory = errors.New("the host has no memory for the batch")

// Outbox is the host's side of a lane's stream at the sender.
type Outbox interface {
	// Opened gives the position that the receiver states.
	Opened(stated xmitq.Position)
	// Next waits for batches to send. An error ends the stream.
	Next(ctx context.Context) ([]Batch, error)
	// Confirm gives a receipt. An error ends the connection.
	Confirm(xmitq.Receipt) error
	// Closed is the last call.
	Closed()
}

// Inbox is the host's side of a lane's stream at the receiver.
type Inbox interface {
	// Position waits until the lane's earlier streams are shut out and committed, and returns where it stands.
	Position(ctx context.Context) (xmitq.Position, error)
	// Deliver gives a batch, and does not wait for the disk. An error ends the connection.
	Deliver(Batch) error
	// Receipt waits for news for the sender. An error ends the stream.
	Receipt(ctx context.Context) (xmitq.Receipt, error)
	// Closed is the last call.
	Closed()
}

// BoundedInbox is an Inbox that limits the memory of the batches on their way to it.
type BoundedInbox interface {
	Inbox
	// Reserve is asked, once or more for each batch, before so many bytes are read into memory. It may wait, but only
	// briefly, since unread bytes hold up the whole connection. After false, the rest of the stream is read and dropped.
	Reserve(ctx context.Context, bytes int) bool
}

// Carry opens a stream for the lane to a queue, and feeds it from out until
// either end stops, or cut is called.
func (l *Link) Carry(queue string, out Outbox) (cut func()) {
	ctx, cancel := context.WithCancel(l.ctx)
	l.network.workers.Go(func() {
		defer out.Closed()
		defer cancel()
		stream, err := l.conn.OpenStreamSync(ctx)
		if err != nil {
			return
		}
		l.runLane(ctx, stream, func(r *bufio.Reader) error {
			if err := writeFrame(stream, frameLane, []byte(queue)); err != nil {
				return err
			}
			stated, err := expectFrame(r, frameStated, positionBytes)
			if err == nil {
				out.Opened(parsePosition(stated))
			}
			return err
		}, func(r *bufio.Reader) error {
			return readReceipts(r, out)
		}, func(ctx context.Context) error {
			return l.sendBatches(ctx, stream, out)
		})
	})
	return cancel
}

func readReceipts(r *bufio.Reader, out Outbox) error {
	for {
		receipt, err := readReceipt(r)
		if err != nil {
			return err
		}
		if err := out.Confirm(receipt); err != nil {
			return protocolError(err.Error())
		}
		if receipt.Refused {
			return nil
		}
	}
}

func (l *Link) sendBatches(ctx context.Context, stream *quic.Stream, out Outbox) error {
	for {
		batches, err := out.Next(ctx)
		if err == nil {
			err = writeBatches(stream, batches, l.version)
		}
		if err != nil {
			return err
		}
	}
}

func (l *Link) receiveBatches(r *bufio.Reader, in Inbox) error {
	bounded, isBounded := in.(BoundedInbox)
	reserve := func(bytes int) error {
		l.unread.Add(1)
		defer l.unread.Add(-1)
		if isBounded && !bounded.Reserve(l.ctx, bytes) {
			return errNoMemory
		}
		return nil
	}
	for {
		b, err := readBatch(r, l.version, reserve)
		if errors.Is(err, errNoMemory) {
			_, err = io.Copy(io.Discard, r)
			return err
		}
		if err != nil {
			return err
		}
		l.unread.Add(1)
		err = in.Deliver(b)
		l.unread.Add(-1)
		if err != nil {
			return protocolError(err.Error())
		}
	}
}

// receiveLane serves a stream that the sender opened. It reads for as long as the
// stream lasts, after a refusal too, so that no lane uses up the connection's window.
func (l *Link) receiveLane(stream *quic.Stream, session ReceiverSession) {
	var in Inbox
	l.runLane(l.ctx, stream, func(r *bufio.Reader) error {
		queue, err := expectFrame(r, frameLane, 1)
		if err != nil {
			return err
		}
		in = session.Inbox(string(queue))
		stated, err := in.Position(l.ctx)
		if err != nil {
			return err
		}
		return writeFrame(stream, frameStated, appendPosition(nil, stated))
	}, func(r *bufio.Reader) error {
		return l.receiveBatches(r, in)
	}, func(ctx context.Context) error {
		for {
			receipt, err := in.Receipt(ctx)
			if err == nil {
				err = writeReceipt(stream, receipt)
			}
			if err != nil {
				return err
			}
		}
	})
	if in != nil {
		in.Closed()
	}
}

// runLane opens a stream, then reads and writes it side by side until either stops.
func (l *Link) runLane(ctx context.Context, stream *quic.Stream, open, read func(*bufio.Reader) error, write func(context.Context) error) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() {
		stream.CancelRead(0)
		stream.CancelWrite(0)
	})
	finish := func(err error) {
		if _, broken := errors.AsType[protocolError](err); broken {
			l.end(err)
		}
		cancel()
	}
	r := bufio.NewReaderSize(livenessReader{l, stream}, laneBuffer)
	if err := open(r); err != nil {
		finish(err)
		return
	}
	var writer sync.WaitGroup
	writer.Go(func() { finish(write(ctx)) })
	finish(read(r))
	writer.Wait()
}
