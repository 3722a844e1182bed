package main

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"
	"time"
)

// faulty is a queue in memory that delivers message 5 so many times.
type faulty struct {
	queue      chan []byte
	puts, five int
}

func (f *faulty) put(_ context.Context, body []byte) (func() error, error) {
	copies := 1
	if f.puts == 5 {
		copies = f.five
	}
	for range copies {
		f.queue <- bytes.Clone(body)
	}
	f.puts++
	return func() error { return nil }, nil
}

func (f *faulty) get(context.Context) ([]byte, error) {
	if body, ok := <-f.queue; ok {
		return body, nil
	}
	return nil, io.EOF
}

func (f *faulty) close() {}

func TestATurnFailsUnlessEachMessageComesOnce(t *testing.T) {
	b := &bench{ctx: t.Context(), turn: time.Hour}
	for copies, want := range []string{"message 6 came where 5 was due", "", "message 5 came where 6 was due"} {
		s, err := b.drive(traffic{bytes: 16, inFlight: 4, count: 20}, func(traffic) (client, error) {
			return &faulty{queue: make(chan []byte, 100), five: copies}, nil
		})
		if want == "" && (err != nil || s.messages != 20) || want != "" && (err == nil || err.Error() != want) {
			t.Errorf("with %d copies of a message: %d messages, error %v", copies, s.messages, err)
		}
	}
}

func TestRatiosPairTheTurnsOfOneRound(t *testing.T) {
	taking := func(seconds ...time.Duration) *contender {
		c := new(contender)
		for _, s := range seconds {
			c.samples = append(c.samples, sample{messages: 100, elapsed: s * time.Second})
		}
		return c
	}
	b := new(bench)
	b.ratio("fast", rate, taking(1, 2, 10), taking(3, 2, 20), atLeast(2))
	b.ratio("slow", rate, taking(1), taking(1), atLeast(2))
	b.ratio("absent", rate, taking(1), nil, atLeast(2))
	var out strings.Builder
	if err := printResults(&out, b.results); err != nil {
		t.Fatal(err)
	}
	want := "Result median (least-most) target fast 2.00 (1.00-3.00) at least 2 met slow 1.00 at least 2 missed absent - at least 2 not measured"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Errorf("got %q", got)
	}
}

func TestComingCloseToTheNullServerMeetsATargetOfRate(t *testing.T) {
	moving := func(messages int) *contender {
		return &contender{samples: []sample{{messages: messages, elapsed: time.Second}}}
	}
	for null, want := range map[*contender]string{moving(100): "met by the client's ceiling", moving(101): "missed", nil: "missed"} {
		b := new(bench)
		b.outpace("rate", lineup{siding: moving(80), null: null}, moving(50), 2)
		if got := b.results[0].verdict(); got != want {
			t.Errorf("with the null server at %+v: %q, want %q", null, got, want)
		}
	}
}
