package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/doctor"
	"github.com/siding-mq/siding/qmgr/internal/standby"
)

// NewStandby returns the administrator of an instance of a replicated queue manager, for while the queue manager
// is not open there. It shows the instances and examines them, and refuses the rest. Only this module can make an instance.
func NewStandby(instance *standby.Instance, log *slog.Logger) *Admin {
	return &Admin{standby: instance, log: log}
}

// AnswersOnStandby reports whether a command is one that a replica answers to a user who may display the queue manager.
func AnswersOnStandby(text string) bool {
	command, err := mqsc.Statement{Text: text}.Parse()
	return err == nil && (showsInstances(command) || showsHealth(command))
}

func showsHealth(c *mqsc.Command) bool { return c.Action() == "DISPLAY HEALTH" }

func (a *Admin) runOnStandby(who caller, command *mqsc.Command, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	var objects []mqsc.Object
	var err error
	switch group := a.standby.Status(); {
	case showsInstances(command):
		objects, err = instanceRecords(&group)
	case showsHealth(command):
		objects = healthRecords(a.standby.Name, doctor.ExamineReplica(a.standby.Name, &group), []string{a.standby.Name})
	default:
		err = a.standby.Refusal()
	}
	if err != nil {
		return report(command, err, emit)
	}
	return show(who, command, objects, emit)
}

// serveStandby is serveConnection with no queue manager.
func (a *Admin) serveStandby(ctx context.Context, conn net.Conn) {
	input := &io.LimitedReader{R: conn}
	decoder, encoder := json.NewDecoder(input), json.NewEncoder(conn)
	for {
		input.N = maxRequestBytes
		var next request
		if decoder.Decode(&next) != nil {
			return
		}
		commands := next.Group
		switch {
		case next.Handover != nil:
			_ = encoder.Encode(a.answerHandover(ctx, *next.Handover)) // the connection ends either way
			return
		case next.Command != "":
			commands = []string{next.Command}
		case len(commands) == 0:
			_ = encoder.Encode(frame{Refusal: a.standby.Refusal().Error()}) // likewise
			return
		}
		for _, text := range commands {
			outcome, err := a.Execute(ctx, text, func(message mqsc.Message) error { return encoder.Encode(frame{Message: &message}) })
			if err != nil || encoder.Encode(frame{Outcome: &outcome}) != nil {
				return
			}
		}
	}
}

func (a *Admin) answerHandover(ctx context.Context, to string) frame {
	active, err := a.standby.Handover(ctx, to)
	if err != nil {
		return frame{Refusal: err.Error()}
	}
	a.log.Info("an operator's handover is complete", "active", active)
	return frame{Active: active}
}

// Handover makes an instance the active one, or with "" any replica that is in sync, and returns its name.
// The client must be connected to an instance's own socket. It is the client's only call: close it afterwards.
func (c *Client) Handover(ctx context.Context, to string) (active string, err error) {
	defer context.AfterFunc(ctx, func() { _ = c.conn.SetDeadline(time.Now()) })()
	c.send(request{Handover: &to})
	var reply frame
	if err := json.NewDecoder(c.input).Decode(&reply); err != nil {
		return "", fmt.Errorf("lost the connection to the instance: %w", err)
	}
	if reply.Active == "" {
		return "", errors.New(reply.Refusal)
	}
	return reply.Active, nil
}
