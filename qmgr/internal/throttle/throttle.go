// Package throttle keeps what clients do from flooding the log.
//
// In each period a Log writes the first line of each kind, and counts its repeats. It tells of those when the
// period ends, so nothing is left out uncounted. It keeps no clock: its owner calls Tend.
package throttle

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Limits bound a Log: in each Period it writes at most two lines for each of so many Kinds, and one more.
type Limits struct {
	Period time.Duration
	Kinds  int
}

// Log is safe for concurrent use.
type Log struct {
	out    *slog.Logger
	level  slog.Level
	topic  string
	limits Limits

	mu    sync.Mutex
	began time.Time
	lines map[string]*line
	// beyond counts the lines of kinds that there was no room for.
	beyond int
}

type line struct {
	message string
	args    []any
	repeats int
}

// New returns a Log of one level. The topic, such as "logins", names its lines when there are too many to tell apart.
func New(out *slog.Logger, level slog.Level, topic string, limits Limits) *Log {
	return &Log{out: out, level: level, topic: topic, limits: limits, lines: map[string]*line{}}
}

// Write writes a line, unless one of that kind has been written in this period, and reports whether it did.
func (l *Log) Write(kind, message string, args ...any) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.endPeriodIfDue(now)
	if len(l.lines) == 0 {
		l.began = now
	}
	switch first := l.lines[kind]; {
	case first != nil:
		first.repeats++
	case len(l.lines) == l.limits.Kinds:
		l.beyond++
	default:
		l.lines[kind] = &line{message: message, args: args}
		l.out.Log(context.Background(), l.level, message, args...)
		return true
	}
	return false
}

// Tend tells of what was left out, if the period has ended.
func (l *Log) Tend(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endPeriodIfDue(now)
}

// Flush ends the period now.
func (l *Log) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endPeriod()
}

func (l *Log) endPeriodIfDue(now time.Time) {
	if len(l.lines) > 0 && now.Sub(l.began) >= l.limits.Period {
		l.endPeriod()
	}
}

func (l *Log) endPeriod() {
	for _, first := range l.lines {
		if first.repeats > 0 {
			l.out.Log(context.Background(), l.level, first.message, append(first.args, "repeats", first.repeats)...)
		}
	}
	if l.beyond > 0 {
		l.out.Log(context.Background(), l.level, "too many to log one by one", "what", l.topic, "count", l.beyond)
	}
	clear(l.lines)
	l.beyond = 0
}
