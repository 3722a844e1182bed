package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/mqsc"
)

// operator runs MQSC for commands such as dlq and drain, which show its answers in their own way.
type operator struct{ mqscClient }

// dialOperator reaches a queue manager by name or by URL.
func dialOperator(ctx context.Context, target string, tlsFiles remote.Options) (operator, error) {
	client, _, err := (&mqscOptions{target: target, manager: remote.WithoutLogin(target), remote: tlsFiles}).connect(ctx, io.Discard)
	return operator{client}, err
}

// record is one object of a DISPLAY, with values that are safe to print.
type record map[mqsc.Attr]string

func (r record) number(attr mqsc.Attr) int {
	n, _ := strconv.Atoi(r[attr]) // an attribute that is absent counts nothing
	return n
}

// errNotFound is the failure of a command whose name matched nothing.
var errNotFound = errors.New("not found")

// run returns a command's records and notices, or its failure in words.
func (o operator) run(ctx context.Context, command string) (records []record, notices []string, err error) {
	const unknownObject = 2085
	var last mqsc.Message
	outcome, err := o.Execute(ctx, command, func(message mqsc.Message) error {
		last = message
		if len(message.Record) > 0 {
			r := record{}
			for _, field := range message.Record {
				// A tab would pass for the end of a table's cell.
				r[field.Name] = strings.ReplaceAll(mqsc.Printable(field.Value), "\t", `\t`)
			}
			records = append(records, r)
		}
		return nil
	})
	// After a failure, the notices offer the nearest names.
	nearest := ""
	for _, notice := range outcome.Notices {
		nearest += "\n" + mqsc.Printable(notice)
	}
	switch {
	case err != nil || outcome.Reason == 0:
		return records, outcome.Notices, err
	case outcome.Reason == unknownObject:
		return nil, nil, fmt.Errorf("%w%s", errNotFound, nearest)
	case len(last.Detail) > 0:
		last.Text = strings.Join(last.Detail, " ")
	}
	return nil, nil, errors.New(mqsc.Printable(last.Text) + nearest)
}

// list runs a DISPLAY for which no match is no fault.
func (o operator) list(ctx context.Context, command string) ([]record, error) {
	records, _, err := o.run(ctx, command)
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	return records, err
}

// quoted keeps a name one word of an MQSC command, with its case.
func quoted(name string) string { return "'" + strings.ReplaceAll(name, "'", "''") + "'" }
