package main

import (
	"context"
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
)

// tainted answers as if a peer had put its text into every note and cause.
type tainted struct {
	mqscClient
	text string
}

func (p tainted) Execute(_ context.Context, command string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	if strings.HasPrefix(command, "REPLAY") {
		return mqsc.Outcome{Reason: 3008}, emit(mqsc.Message{Detail: []string{p.text}})
	}
	return mqsc.Outcome{}, emit(mqsc.Message{Record: []mqsc.Field{{Name: "DESTQ", Value: p.text}}})
}

func TestTextFromMessagesCannotActOnTheTerminal(t *testing.T) {
	o := operator{tainted{text: "Q\x1b[2J\u009b2J\r\n\tforged"}}
	records, _, _ := o.run(t.Context(), "DISPLAY DEADMSG(*)")
	_, _, refusal := o.run(t.Context(), "REPLAY QLOCAL(Q)")
	for _, shown := range []string{records[0]["DESTQ"], refusal.Error()} {
		if strings.ContainsAny(shown, "\x1b\u009b\r\n") || strings.Contains(records[0]["DESTQ"], "\t") || !strings.Contains(shown, "forged") {
			t.Errorf("shown as %q", shown)
		}
	}
}
