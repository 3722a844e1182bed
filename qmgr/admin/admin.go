// Package admin executes MQSC commands on a queue manager, and carries them over a socket.
//
// Invariants: a command changes everything that it names or nothing; success is
// reported only once the change is on disk; changes to definitions run one at a
// time, so none is lost; and a reply is written with no lock taken, so a slow
// reader delays nobody else.
package admin

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/standby"
)

// Admin executes commands. It is safe for concurrent use.
type Admin struct {
	manager manager
	// served is the queue manager whose socket Serve answers. Commands reach it only through manager.
	served *qmgr.QueueManager
	// standby is set in place of those two by NewStandby.
	standby *standby.Instance
	log     *slog.Logger
	// defining makes reading, changing and writing a definition one step.
	defining *sync.Mutex
}

// New returns the administrator of a queue manager.
func New(manager *qmgr.QueueManager, log *slog.Logger) *Admin {
	return &Admin{manager: manager.By(qmgr.Author{}), served: manager, log: log, defining: new(sync.Mutex)}
}

// Execute runs one command, whose lines have been joined, as the owner, and passes
// each message of the reply to emit. It returns an error only if emit does.
func (a *Admin) Execute(ctx context.Context, text string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	return a.execute(ctx, owner{}, text, emit)
}

func (a *Admin) execute(ctx context.Context, who caller, text string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	command, err := mqsc.Statement{Text: text}.Parse()
	if fault, ok := errors.AsType[*mqsc.SyntaxError](err); ok {
		outcome := mqsc.Outcome{Reason: int(reason.Failed)}
		for _, message := range fault.Messages() {
			if err := emit(message); err != nil {
				return outcome, err
			}
		}
		return outcome, nil
	}
	if a.standby != nil {
		return a.runOnStandby(who, command, emit)
	}
	outcome, err := a.run(ctx, who, command, emit)
	if slices.Contains(wrongNameReasons, reason.Code(outcome.Reason)) {
		outcome.Notices = append(outcome.Notices, a.nearest(who, command)...)
	}
	return outcome, err
}

func (a *Admin) carryOut(ctx context.Context, who caller, command *mqsc.Command, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	if err := a.insertName(command); err != nil {
		return report(command, err, emit)
	}
	if command.Verb == mqsc.Display {
		outcome, err := a.display(ctx, who, command, emit)
		outcome.Notices = append(outcome.Notices, command.OptionNotices()...)
		return outcome, err
	}
	if command.Noun == "QSTATS" {
		return a.resetStatistics(who, command, emit)
	}
	notices, err := a.changeAs(ctx, who, command)
	if failure := a.manager.Err(); failure != nil && errors.Is(err, failure) && reason.Of(err) == 0 {
		err = reason.InDoubt(err)
	}
	if err != nil && (!command.Flag("IGNSTATE") || !nothingToDo(command, err)) {
		return report(command, err, emit)
	}
	return mqsc.Outcome{Notices: append(notices, command.OptionNotices()...)}, emit(command.Done())
}

func (a *Admin) change(ctx context.Context, command *mqsc.Command) (notices []string, err error) {
	if command.EditsRecords() {
		return a.editRecords(command)
	}
	switch command.Verb {
	case mqsc.Define:
		return a.define(command)
	case mqsc.Alter:
		return a.alter(command)
	case mqsc.Delete:
		if err := a.delete(command); err != nil {
			return nil, err
		}
		return a.doubtsOfDeletion(command), nil
	}
	return a.control(ctx, command)
}

// nothingToDo reports whether a command failed only because its aim was already met.
func nothingToDo(command *mqsc.Command, err error) bool {
	switch reason.Of(err) {
	case reason.UnknownObject:
		return command.Verb == mqsc.Delete
	case reason.AlreadyExists:
		return true
	case reason.ChannelActive, reason.ListenerActive:
		return command.Verb == "START"
	case reason.ChannelInactive, reason.ListenerInactive:
		return command.Verb == "STOP"
	}
	return false
}
