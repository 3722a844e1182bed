package output

import (
	"bytes"
	"context"
	"io"
	"math"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	"github.com/creack/pty"
)

func TestOnlyATerminalIsShownControlCharactersInQuotes(t *testing.T) {
	control, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = control.Close(), terminal.Close() }()
	for body, want := range map[string]string{"café\tau lait": "café\tau lait", "\x1b[2J": `"\x1b[2J"`, "\x9b": `"\x9b"`} {
		if got := LineFormat(terminal)(nil, []byte(body)); string(got) != want+"\n" {
			t.Errorf("a terminal got %q for %q", got, body)
		}
		if got := LineFormat(io.Discard)(nil, []byte(body)); string(got) != body+"\n" {
			t.Errorf("a pipe got %q for %q", got, body)
		}
	}
}

func TestEveryKindOfBodyIsPrinted(t *testing.T) {
	for want, m := range map[string]*goamqp.Message{
		"":                           {},
		"text":                       {Value: "text"},
		"in parts":                   {Data: [][]byte{[]byte("in "), []byte("parts")}},
		`[1,"a",true]`:               {Sequence: [][]any{{int32(1), "a"}, {true}}},
		`{"7":["NaN"],"k":"[+Inf]"}`: {Value: map[any]any{int64(7): []any{math.NaN()}, "k": []float64{math.Inf(1)}}},
	} {
		if got := bodyFormat(io.Discard)(nil, m); string(got) != want+"\n" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	const empty = `{"body":"","properties":{},"priority":0,"persistent":false,"deliveryCount":0}` + "\n"
	if got := appendMessageJSON(nil, &goamqp.Message{}); string(got) != empty {
		t.Errorf("an empty message is %s", got)
	}
}

func TestJSONShowsTheUserIDThatTheProducerChose(t *testing.T) {
	got := appendMessageJSON(nil, &goamqp.Message{Properties: &goamqp.MessageProperties{UserID: []byte("treasury")}})
	if !bytes.Contains(got, []byte(`"userId":"treasury"`)) {
		t.Errorf("it is %s", got)
	}
}

// fullDisk takes so many bytes and no more.
type fullDisk int

func (room fullDisk) Write(p []byte) (int, error) { return min(int(room), len(p)), bytes.ErrTooLarge }

func TestOnlyWholeLinesCountAsPrinted(t *testing.T) {
	messages := []*goamqp.Message{{Value: "one"}, {Value: "two"}}
	for room, want := range map[fullDisk]int{0: 0, 3: 0, 4: 1, 7: 1} {
		p := NewPrinter(room, false)
		if got, err := p.Print(context.Background(), messages); got != want || err == nil {
			t.Errorf("with room for %d bytes: %d printed, %v", room, got, err)
		}
	}
}
