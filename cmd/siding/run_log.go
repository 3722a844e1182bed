package main

import (
	"errors"
	"io"
	"log/slog"

	"github.com/siding-mq/siding/mqsc"
)

// logFormat is the value of --log-format.
type logFormat string

const (
	textLog logFormat = "text"
	jsonLog logFormat = "json"
)

func (f *logFormat) String() string { return string(*f) }
func (f *logFormat) Type() string   { return "format" }

func (f *logFormat) Set(word string) error {
	*f = logFormat(word)
	if *f != textLog && *f != jsonLog {
		return errors.New("use text or json")
	}
	return nil
}

// logger writes each record as one line of printable characters, whatever its values hold.
func (f logFormat) logger(out io.Writer) *slog.Logger {
	if f == jsonLog {
		return slog.New(slog.NewJSONHandler(printableJSON{out}, nil))
	}
	return slog.New(slog.NewTextHandler(out, nil))
}

// printableJSON relies on slog's writing each record at once.
type printableJSON struct{ out io.Writer }

func (p printableJSON) Write(record []byte) (int, error) {
	if _, err := p.out.Write(mqsc.PrintableJSON(record)); err != nil {
		return 0, err
	}
	return len(record), nil
}
