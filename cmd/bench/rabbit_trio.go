package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/Azure/go-amqp"
)

var rabbitNames = []string{"rabbit0", "rabbit1", "rabbit2"}

func (b *bench) startRabbitTrio(w *wires) (*trio, error) {
	t := &trio{name: "RabbitMQ quorum", wires: w}
	var nodes []*rabbitNode
	for _, name := range rabbitNames {
		n, err := b.newRabbit(name)
		if err != nil {
			return nil, err
		}
		nodes, t.nodes = append(nodes, n), append(t.nodes, n)
	}
	joining := "cluster_formation.peer_discovery_backend = classic_config\n"
	for from, n := range nodes {
		for to, other := range nodes {
			if to == from {
				continue
			}
			address, err := b.route(w, only(from), to, other.distribution)
			if err == nil {
				err = b.await(n.mapper, func() error { return n.introduce(rabbitNames[to], address) })
			}
			if err != nil {
				return nil, err
			}
		}
		// Each joins those before it. The last declares the queue, so that it has three members.
		joining += fmt.Sprintf("cluster_formation.classic_config.nodes.%d = %s\n", from+1, erlangName(rabbitNames[from]))
		setup := rabbitSetup{settings: joining}
		if from == trioSize-1 {
			setup.queue = rabbitQueue
		}
		if err := n.boot(setup); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// introduce tells the node's own port mapper where another node is. The mapper remembers that for as long as the connection lasts.
func (n *rabbitNode) introduce(name, address string) error {
	const register, normalNode, tcp, version = 'x', 'M', 0, 6
	request := binary.BigEndian.AppendUint16([]byte{register}, netip.MustParseAddrPort(address).Port())
	request = append(request, normalNode, tcp, 0, version, 0, version, 0, byte(len(name)))
	request = append(append(request, name...), 0, 0)
	conn, err := net.Dial("tcp", n.mapperAddress)
	if err != nil {
		return err
	}
	n.b.opened = append(n.b.opened, conn)
	_, err = conn.Write(append([]byte{0, byte(len(request))}, request...))
	var answer [2]byte
	if err == nil {
		_, err = io.ReadFull(conn, answer[:])
	}
	if err == nil && answer[1] != 0 {
		err = errors.New("epmd refuses the name " + name)
	}
	return err
}

func (n *rabbitNode) server() *process { return n.process }

func (n *rabbitNode) connect(t traffic) (client, error) { return n.b.throughAMQP(n.queue, n.queue)(t) }

func (n *rabbitNode) leader() (int, error) {
	queue, err := n.describeQueue()
	if err != nil {
		return 0, err
	}
	members, _ := queue["replicas"].([]string)
	leader := slices.IndexFunc(rabbitNames, func(name string) bool { return queue["leader"] == erlangName(name) })
	if len(members) != trioSize || leader < 0 {
		return 0, fmt.Errorf("the queue lacks a member or a leader: %v", queue)
	}
	return leader, nil
}

// describeQueue uses RabbitMQ's management over AMQP, which takes a pair of links with one name.
func (n *rabbitNode) describeQueue() (map[string]any, error) {
	const link, address = "management", "/management"
	ctx, cancel := context.WithTimeout(n.b.ctx, time.Second)
	defer cancel()
	c := new(amqpClient)
	defer c.close()
	session, err := c.dial(ctx, n.queue.server)
	if err != nil {
		return nil, err
	}
	paired, settled, first := map[string]any{"paired": true}, amqp.SenderSettleModeSettled.Ptr(), amqp.ReceiverSettleModeFirst.Ptr()
	// This one comes first, so that it has given credit by the time of the request.
	replies, err := session.NewReceiver(ctx, address, &amqp.ReceiverOptions{Name: link, Properties: paired, RequestedSenderSettleMode: settled, SettlementMode: first, TargetAddress: address})
	if err != nil {
		return nil, err
	}
	requests, err := session.NewSender(ctx, address, &amqp.SenderOptions{Name: link, Properties: paired, SettlementMode: settled, RequestedReceiverSettleMode: first, SourceAddress: address})
	if err != nil {
		return nil, err
	}
	request := &amqp.MessageProperties{MessageID: "1", Subject: new("GET"), To: &n.queue.address, ReplyTo: new("$me")}
	if err := requests.Send(ctx, &amqp.Message{Properties: request, Value: amqp.Null{}}, nil); err != nil {
		return nil, err
	}
	reply, err := replies.Receive(ctx, nil)
	if err != nil {
		return nil, err
	}
	queue, _ := reply.Value.(map[string]any)
	return queue, nil
}
