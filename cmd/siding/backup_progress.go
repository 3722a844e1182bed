package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/siding-mq/siding/qmgr/maint"
)

// A progressMeter shows how far a long job is: in one line on a terminal, and
// otherwise in a line every few seconds. It also ends the job at Ctrl-C.
type progressMeter struct {
	ctx      context.Context
	stop     context.CancelFunc
	out      io.Writer
	doing    string
	terminal bool
	due      time.Time
}

const clearLine = "\r\x1b[K"

func newProgressMeter(cmd *cobra.Command, doing string) *progressMeter {
	m := &progressMeter{out: cmd.ErrOrStderr(), doing: doing, terminal: term.IsTerminal(int(os.Stderr.Fd()))}
	m.ctx, m.stop = untilSignal(cmd.Context())
	return m
}

func (m *progressMeter) show(done, total maint.Tally) error {
	// Counting a message as some bytes keeps the figure moving through many empty ones.
	weight := func(t maint.Tally) uint64 { return t.Bytes + 100*t.Messages }
	return m.say(func() string { return fmt.Sprintf("%d%% of %v", 100*weight(done)/max(1, weight(total)), total) })
}

// say asks for the progress only if a line is due.
func (m *progressMeter) say(progress func() string) error {
	if m.ctx.Err() != nil {
		return errors.New("interrupted")
	}
	now := time.Now()
	if now.Before(m.due) {
		return nil
	}
	line := m.doing + ": " + progress()
	if m.terminal {
		line, m.due = clearLine+line, now.Add(200*time.Millisecond)
	} else {
		line, m.due = line+"\n", now.Add(5*time.Second)
	}
	_, _ = io.WriteString(m.out, line) // the job does not depend on it
	return nil
}

// clear makes way for other output.
func (m *progressMeter) clear() {
	if m.terminal {
		_, _ = io.WriteString(m.out, clearLine)
	}
}

func (m *progressMeter) close() {
	m.stop()
	m.clear()
}
