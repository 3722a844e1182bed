package channel

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/xmitq"
)

// A pinned frame is bytes of version 1, which other releases send and expect. Never change one: add a version.
type pinned struct {
	name  string
	bytes []byte
	write func(io.Writer) error
	// read reports whether the bytes read as what write was given.
	read func(io.Reader) bool
}

func unhex(text string) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return data
}

func pin[T any](name string, want []byte, value T, write func(io.Writer, T) error, read func(io.Reader) (T, error)) pinned {
	return pinned{name, want, func(w io.Writer) error { return write(w, value) }, func(r io.Reader) bool {
		got, err := read(r)
		return err == nil && reflect.DeepEqual(got, value)
	}}
}

// batches writes and reads them in one version.
type batches int

func (version batches) write(w io.Writer, b Batch) error {
	return writeBatches(w, []Batch{b}, int(version))
}

func (version batches) read(r io.Reader) (Batch, error) {
	return readBatch(r, int(version), func(int) error { return nil })
}

func (version batches) bytes(b Batch) []byte {
	var wire bytes.Buffer
	_ = version.write(&wire, b) // a buffer takes everything
	return wire.Bytes()
}

func readHello(r io.Reader) (Hello, error)   { return readJSON[Hello](r, frameHello) }
func readAnswer(r io.Reader) (Answer, error) { return readJSON[Answer](r, frameAnswer) }

func pinnedFrames() []pinned {
	return []pinned{
		pin("hello", append(unhex("01 00000093"),
			`{"Oldest":1,"Newest":1,"From":{"Name":"A","QMID":"A_1","Run":7},"Purpose":"run","Channel":"TO.B","Clusters":["C"],"Port":1414,"Receivers":["TO.A"]}`...),
			Hello{Oldest: 1, Newest: 1, From: Identity{"A", "A_1", 7}, Purpose: Run, Channel: "TO.B", Clusters: []string{"C"}, Port: 1414, Receivers: []string{"TO.A"}},
			func(w io.Writer, h Hello) error { return writeJSON(w, frameHello, h) }, readHello),
		pin("answer", append(unhex("02 00000053"), `{"Version":1,"From":{"Name":"B","QMID":"B_1","Run":8},"Refusal":"no","Hold":"wait"}`...),
			Answer{Version: 1, From: Identity{"B", "B_1", 8}, Refusal: "no", Hold: "wait"},
			func(w io.Writer, a Answer) error { return writeJSON(w, frameAnswer, a) }, readAnswer),
		pin("batch", unhex(`09 00000012 0102030405060708 0000000000000029 0002
			00000002 00000000000003e8 0009 0003 0001 07 02 00000000000007d0 6e 6869
			00000000 0000000000000000 0000 0000 0000 00 00 0000000000000000`),
			Batch{After: xmitq.Position{Epoch: 0x0102030405060708, Number: 41}, Messages: []Message{
				{Data: []byte("hi"), Note: []byte("n"), Attempts: 3, Priority: 7, Hops: 2, Flags: xmitq.Persistent | xmitq.DeadLetter, TTL: time.Second, Delay: 2 * time.Second},
				{Data: []byte{}},
			}}, batches(1).write, batches(1).read),
		pin("batch of version 2", unhex(`09 00000016 0000000000000001 0000000000000002 0001 00000006
			00000002 0000000000000000 0009 0000 0001 00 00 0000000000000000 03 6e 6869 776f68`),
			Batch{After: xmitq.Position{Epoch: 1, Number: 2}, Messages: []Message{
				{Data: []byte("hiwoh"), OriginSize: 3, Note: []byte("n"), Flags: xmitq.Persistent | xmitq.DeadLetter},
			}}, batches(2).write, batches(2).read),
		pin("receipt", unhex("0a 00000029 0000000000000001 0000000000000002 0000000000000003 0000000000000004 00000805 01 66756c6c"),
			xmitq.Receipt{Accepted: 1, MaxMessages: 2, MaxBytes: 3, MaxMoved: 4, Reason: 2053, Refused: true, Text: "full"}, writeReceipt, readReceipt),
	}
}

func TestVersion1IsEncodedAsItAlwaysWas(t *testing.T) {
	for _, p := range pinnedFrames() {
		var got bytes.Buffer
		if err := p.write(&got); err != nil || !bytes.Equal(got.Bytes(), p.bytes) {
			t.Errorf("a %s is written as\n%x, not\n%x (%v)", p.name, got.Bytes(), p.bytes, err)
		}
		if !p.read(bytes.NewReader(p.bytes)) {
			t.Errorf("a %s is not read as it was written", p.name)
		}
	}

	l := &Link{}
	l.Send([]byte("{}"))
	l.Hold("why")
	l.Retire("Q", xmitq.Position{Epoch: 1, Number: 2})
	l.ping()
	want := unhex("05 00000002 7b7d  06 00000003 776879  0b 00000011 0000000000000001 0000000000000002 51  03 00000064 0000000000000001")
	if want = append(want, make([]byte, 92)...); !bytes.Equal(l.outgoing, want) {
		t.Errorf("the control stream has\n%x, not\n%x", l.outgoing, want)
	}

	kinds := [...]frameKind{framePong, frameLane, frameStated}
	flags := [...]xmitq.Flags{xmitq.Persistent, xmitq.Bound, xmitq.Grouped, xmitq.DeadLetter, xmitq.Unresolved, xmitq.MaybeDelivered, xmitq.Redistributed}
	purposes := [...]Purpose{Run, Greet, Ping, Request}
	if kinds != [...]frameKind{4, 7, 8} || flags != [...]xmitq.Flags{1, 2, 4, 8, 16, 32, 64} ||
		purposes != [...]Purpose{"run", "greet", "ping", "request"} || alpn != "siding-channel" {
		t.Errorf("a constant has changed: %v %v %v %s", kinds, flags, purposes, alpn)
	}
}

func TestOnlyVersion2HasTheReceiversNewsOfLanes(t *testing.T) {
	for version, want := range map[int][]byte{1: nil, 2: unhex(`0c 00000011 0000000000000000 0000000000000000 51
		0d 00000011 0000000000000001 0000000000000002 51  0e 00000004 00000020`)} {
		l := &Link{version: version}
		l.AnswerRetire("Q", xmitq.Position{})
		l.QueueGone("Q", xmitq.Position{Epoch: 1, Number: 2})
		l.LimitLanes(32)
		if !bytes.Equal(l.outgoing, want) {
			t.Errorf("in version %d the control stream has\n%x, not\n%x", version, l.outgoing, want)
		}
	}
}

func TestVersion1CarriesAMessageWithoutItsOrigin(t *testing.T) {
	with := Batch{Messages: []Message{{Data: []byte("hiwho"), OriginSize: 3}}}
	without := Batch{Messages: []Message{{Data: []byte("hi")}}}
	if got, want := batches(1).bytes(with), batches(1).bytes(without); !bytes.Equal(got, want) {
		t.Errorf("it is written as\n%x, not\n%x", got, want)
	}
}

// Any bytes are a frame within the limits, which is sent on unchanged, or an error.
func FuzzFrames(f *testing.F) {
	for _, p := range pinnedFrames() {
		f.Add(p.bytes)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = readHello(bytes.NewReader(data))
		_, _ = readAnswer(bytes.NewReader(data))
		if receipt, err := readReceipt(bytes.NewReader(data)); err == nil {
			demandRoundTrip(t, receipt, writeReceipt, readReceipt)
		}
		for version := oldestVersion; version <= newestVersion; version++ {
			demandBatchOrError(t, data, batches(version))
		}
	})
}

func demandBatchOrError(t *testing.T, data []byte, version batches) {
	batch, err := version.read(bytes.NewReader(data))
	if err != nil {
		if _, broken := errors.AsType[protocolError](err); !broken && err != io.EOF && err != io.ErrUnexpectedEOF {
			t.Fatalf("%v does not end the connection", err)
		}
		return
	}
	for _, m := range batch.Messages {
		if m.Priority > 9 || m.TTL < 0 || m.Delay < 0 {
			t.Fatalf("took %+v", m)
		}
	}
	demandRoundTrip(t, batch, version.write, version.read)
}

func demandRoundTrip[T any](t *testing.T, value T, write func(io.Writer, T) error, read func(io.Reader) (T, error)) {
	var wire bytes.Buffer
	if p := pin("", nil, value, write, read); p.write(&wire) != nil || !p.read(&wire) {
		t.Fatalf("%+v does not come back as it was sent", value)
	}
}
