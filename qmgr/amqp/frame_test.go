package amqp

import (
	"bufio"
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// inPieces gives a stream in reads of random lengths, as a socket does.
type inPieces struct {
	io.Reader
	random *rand.Rand
}

func (r inPieces) Read(p []byte) (int, error) {
	return r.Reader.Read(p[:min(len(p), 1+r.random.IntN(2<<r.random.IntN(18)))])
}

func TestFramesAreWholeThoughTheBufferGrowsAndShrinks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var stream bytes.Buffer
	var out writeBuffer
	var payloads [][]byte
	for i := range 300 {
		payload := bytes.Repeat([]byte{byte(i)}, random.IntN((maxFrameBytes-transferBytes)>>random.IntN(8)))
		payloads = append(payloads, payload)
		out.add(frameAMQP, 0, codec.Composite(nil, codec.Transfer).Done(), payload)
		if random.IntN(2) == 0 {
			out.add(frameAMQP, 0, nil)
		}
	}
	out.add(frameAMQP, 0, nil)
	if err := out.flush(&stream); err != nil {
		t.Fatal(err)
	}
	r := frameReader{in: bufio.NewReaderSize(inPieces{&stream, random}, readBufferBytes)}
	for i, want := range payloads {
		if f, err := r.next(frameAMQP); err != nil || !bytes.Equal(f.payload, want) {
			t.Fatalf("frame %d has %d bytes, want %d of %#x: %v", i, len(f.payload), len(want), byte(i), err)
		}
	}
	if _, err := r.next(frameAMQP); err != io.EOF || r.in.Size() != readBufferBytes {
		t.Errorf("after a last empty frame the buffer has %d bytes: %v", r.in.Size(), err)
	}
}

func TestTheHeaderOfALargeFrameTakesNoMemory(t *testing.T) {
	header := []byte{0, 1, 0, 0, frameHeaderBytes / 4, byte(frameAMQP), 0, 0}
	r := frameReader{in: bufio.NewReaderSize(bytes.NewReader(header), readBufferBytes)}
	if _, err := r.next(frameAMQP); err == nil || r.in.Size() != readBufferBytes {
		t.Errorf("the buffer has %d bytes: %v", r.in.Size(), err)
	}
}
