package admin

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/budget"
)

// The socket carries JSON values, one to a line. The client sends a request;
// the server answers with a frame for each message, then one with the outcome.
type (
	request struct {
		Command string            `json:"command"`
		Users   *usersRequest     `json:"users,omitempty"`
		Dump    *mqsc.DumpOptions `json:"dump,omitempty"`
		// Group is several commands that share one wait for the disk. Each has its own reply.
		Group []string `json:"group,omitempty"`
		// Plan is a command to try on the connection's overlay. It is a field of its own so that a server without plans runs nothing.
		Plan string `json:"plan,omitempty"`
		// Reconcile means that a Configuration follows.
		Reconcile bool `json:"reconcile,omitempty"`
		// Handover names the instance to make active, or is blank for any.
		Handover *string `json:"handover,omitempty"`
	}
	frame struct {
		Message *mqsc.Message `json:"message,omitempty"`
		Outcome *mqsc.Outcome `json:"outcome,omitempty"`
		Users   *usersReply   `json:"users,omitempty"`
		// Reconciliation answers a Configuration.
		Reconciliation *Reconciliation `json:"reconciliation,omitempty"`
		// Active answers a handover.
		Active string `json:"active,omitempty"`
		// Refusal is the last frame on a connection that the server will not serve.
		Refusal string `json:"refusal,omitempty"`
	}
)

const (
	// JSON may take six bytes to escape one byte of a command.
	maxRequestBytes = 6*mqsc.MaxCommandBytes + 1024
	maxSessions     = 256
	// unknownRequest is also what an earlier release answers to a request that is newer.
	unknownRequest = "that is not an MQSC request; use siding mqsc"
	acceptPause    = 100 * time.Millisecond
)

// Serve answers MQSC clients until ctx ends. It closes the listener, and returns
// once every connection has ended.
func (a *Admin) Serve(ctx context.Context, listener net.Listener) error {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sessions.Go(func() {
		<-ctx.Done()
		_ = listener.Close()
	})

	served, _ := budget.MQSC.Fit(maxSessions, 0)
	slots := make(chan struct{}, served)
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			// The likely cause is a lack of file descriptors, which ends as other clients leave.
			a.log.Warn("cannot accept an MQSC connection", "error", err)
			time.Sleep(acceptPause)
			continue
		default:
			return fmt.Errorf("cannot accept an MQSC connection: %w", err)
		}
		select {
		case slots <- struct{}{}:
			sessions.Go(func() {
				defer func() { <-slots }()
				a.serveConnection(ctx, conn)
			})
		default:
			_ = conn.SetWriteDeadline(time.Now().Add(acceptPause))
			_ = json.NewEncoder(conn).Encode(frame{Refusal: fmt.Sprintf("the limit of %d MQSC sessions is reached; end one", served)})
			_ = conn.Close()
		}
	}
}

func (a *Admin) serveConnection(ctx context.Context, conn net.Conn) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if a.standby != nil {
		a.serveStandby(ctx, conn)
		return
	}

	session, err := a.served.Connect(ctx, qmgr.Login{Door: qmgr.DoorOwner, Application: "siding mqsc"}, func(error) { _ = conn.Close() })
	if err != nil {
		return
	}
	defer session.Close()

	input, output := &io.LimitedReader{R: conn}, bufio.NewWriter(conn)
	decoder, encoder := json.NewDecoder(input), json.NewEncoder(output)
	plan := a.NewPlan()
	for {
		input.N = maxRequestBytes
		var next request
		err := decoder.Decode(&next)
		if _, broken := errors.AsType[net.Error](err); broken || input.N > 0 && errors.Is(err, io.EOF) {
			return
		}
		if err == nil && next.Users != nil {
			_ = json.NewEncoder(conn).Encode(a.answerUsers(next.Users)) // the connection ends either way
			return
		}
		if err == nil && next.Reconcile {
			_ = json.NewEncoder(conn).Encode(a.answerReconcile(ctx, session, input, decoder)) // the connection ends either way
			return
		}
		if err == nil && next.Dump != nil {
			if a.answerDump(*next.Dump, encoder) != nil || output.Flush() != nil {
				return
			}
			continue
		}
		if err == nil && len(next.Group) > 0 && len(next.Group) <= maxGroup {
			if a.answerGroup(ctx, session, next.Group, conn) != nil {
				return
			}
			continue
		}
		if err != nil || (next.Command == "") == (next.Plan == "") {
			refusal := unknownRequest
			if input.N == 0 {
				refusal = fmt.Sprintf("the command is longer than the limit of %d MiB", mqsc.MaxCommandBytes>>20)
			}
			a.log.Warn("closed an MQSC connection", "why", refusal)
			_ = json.NewEncoder(conn).Encode(frame{Refusal: refusal})
			return
		}
		execute, text := a.execute, next.Command
		if next.Plan != "" {
			execute, text = plan.execute, next.Plan
		}
		outcome, err := execute(ctx, session, text, func(message mqsc.Message) error {
			return encoder.Encode(frame{Message: &message})
		})
		if err != nil || encoder.Encode(frame{Outcome: &outcome}) != nil || output.Flush() != nil {
			return
		}
	}
}
