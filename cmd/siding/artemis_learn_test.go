// Where a member sends a message depends on what it has heard from the others. No client can
// see that, so each kind of broker is asked in its own way before a story goes on.

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/go-amqp"
)

// remoteQueues counts the queues of an address on the members other than A, and those of them that have a consumer.
type remoteQueues struct{ queues, consumed int }

var mqscAttribute = regexp.MustCompile(`(\w+)\(([^)]*)\)`)

func (h sidingHome) learn(address string, want remoteQueues, limit time.Duration) error {
	return eventually(limit, func() error {
		out, err := h.run("DISPLAY QCLUSTER(*) ADDRESS CLUSQMGR IPPROCS", "mqsc", "-e", "A")
		if err != nil {
			return err
		}
		var known remoteQueues
		for record := range strings.SplitSeq(out, "AMQ8409I") {
			instance := map[string]string{}
			for _, match := range mqscAttribute.FindAllStringSubmatch(record, -1) {
				instance[match[1]] = strings.TrimSpace(match[2])
			}
			ofAddress := instance["ADDRESS"] == address || instance["ADDRESS"] == "" && instance["QUEUE"] == address
			if !ofAddress || instance["CLUSQMGR"] == "A" {
				continue
			}
			known.queues++
			if instance["IPPROCS"] != "0" {
				known.consumed++
			}
		}
		if known != want {
			return fmt.Errorf("A knows of %+v", known)
		}
		return nil
	})
}

// An artemisCluster is the AMQP port of each member.
type artemisCluster map[string]string

// learn cannot ask for consumers, since Artemis does not tell those of a remote queue. But a member hears another's
// news in order. So each other member makes a new queue, and once A knows of those it knows all that came before.
func (c artemisCluster) learn(address string, want remoteQueues, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit+patience)
	defer cancel()
	sessions := map[string]*amqp.Session{}
	for member, port := range c {
		conn, err := amqp.Dial(ctx, "amqp://127.0.0.1:"+port, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		if sessions[member], err = conn.NewSession(ctx, nil); err != nil {
			return err
		}
	}
	manager, err := newArtemisManager(ctx, sessions["A"])
	if err != nil {
		return err
	}
	delete(sessions, "A")
	marker := "marker." + rand.Text()
	for _, session := range sessions {
		if _, err := session.NewReceiver(ctx, marker, &amqp.ReceiverOptions{SourceCapabilities: []string{"queue"}}); err != nil {
			return err
		}
	}
	return eventually(limit, func() error {
		if err := manager.demandRemoteQueues(ctx, marker, len(sessions)); err != nil {
			return err
		}
		return manager.demandRemoteQueues(ctx, address, want.queues)
	})
}

// An artemisManager talks to a member's management address.
type artemisManager struct {
	requests *amqp.Sender
	replies  *amqp.Receiver
}

func newArtemisManager(ctx context.Context, session *amqp.Session) (m artemisManager, err error) {
	if m.replies, err = session.NewReceiver(ctx, "", &amqp.ReceiverOptions{DynamicAddress: true}); err != nil {
		return m, err
	}
	m.requests, err = session.NewSender(ctx, "activemq.management", nil)
	return m, err
}

func (m artemisManager) demandRemoteQueues(ctx context.Context, address string, want int) error {
	err := m.requests.Send(ctx, &amqp.Message{
		Properties:            &amqp.MessageProperties{ReplyTo: new(m.replies.Address())},
		ApplicationProperties: map[string]any{"_AMQ_ResourceName": "broker", "_AMQ_OperationName": "listBindingsForAddress"},
		Value:                 fmt.Sprintf("[%q]", address),
	}, nil)
	if err != nil {
		return err
	}
	reply, err := m.replies.Receive(ctx, nil)
	if err != nil {
		return err
	}
	if err := m.replies.AcceptMessage(ctx, reply); err != nil {
		return err
	}
	if known := strings.Count(fmt.Sprint(reply.Value), "RemoteQueueBinding"); known != want {
		return fmt.Errorf("A knows of %d remote queues of %s", known, address)
	}
	return nil
}
