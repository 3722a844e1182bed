package output

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	goamqp "github.com/Azure/go-amqp"
)

// stuckWriteWait is how long an interrupted get waits for a write that is stuck.
const stuckWriteWait = time.Second

// Printer prints a batch of messages with one write.
type Printer struct {
	out    io.Writer
	format func(buf []byte, m *goamqp.Message) []byte
	buf    []byte
}

// NewPrinter prints each message's body, or with asJSON the whole message.
func NewPrinter(out io.Writer, asJSON bool) *Printer {
	if asJSON {
		return &Printer{out: out, format: appendMessageJSON}
	}
	return &Printer{out: out, format: bodyFormat(out)}
}

// Print returns how many messages were written in full.
func (p *Printer) Print(ctx context.Context, messages []*goamqp.Message) (int, error) {
	p.buf = p.buf[:0]
	ends := make([]int, len(messages))
	for i, m := range messages {
		p.buf = p.format(p.buf, m)
		ends[i] = len(p.buf)
	}
	written, err := writeOrGiveUp(ctx, p.out, p.buf)
	printed, _ := slices.BinarySearch(ends, written+1)
	if err != nil {
		err = fmt.Errorf("%w; what was not printed stays on the queue", err)
	}
	return printed, err
}

// writeOrGiveUp writes, unless ctx ends while nobody reads the output. It then
// reports nothing written, and leaves the stuck write to end with the process.
func writeOrGiveUp(ctx context.Context, out io.Writer, data []byte) (int, error) {
	var written int
	done := make(chan error, 1)
	go func() {
		var err error
		written, err = out.Write(data)
		done <- err
	}()
	select {
	case err := <-done:
		return written, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return written, err
	case <-time.After(stuckWriteWait):
		return 0, nil
	}
}
