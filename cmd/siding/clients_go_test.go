package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	goamqp "github.com/Azure/go-amqp"
)

var everyGoType = []any{
	nil, true, uint8(200), uint16(60000), uint32(1 << 31), uint64(1 << 63), int8(-8), int16(-16), int32(-32), int64(-1 << 62),
	float32(0.5), 0.25, goamqp.UUID{5}, []byte{0, 255}, "größe", map[string]any{"key": []any{true}}, []int32{1, 2},
}

// goDriver answers the client stories' requests with go-amqp.
type goDriver struct {
	sockets     []net.Conn
	connections map[string]*goamqp.Conn
	sessions    map[string]*goamqp.Session
	senders     map[string]*goamqp.Sender
	receivers   map[string]*goamqp.Receiver
}

func newGoDriver() *goDriver {
	return &goDriver{
		connections: map[string]*goamqp.Conn{}, sessions: map[string]*goamqp.Session{},
		senders: map[string]*goamqp.Sender{}, receivers: map[string]*goamqp.Receiver{},
	}
}

func (d *goDriver) vanish() {
	for _, socket := range d.sockets {
		_ = socket.Close()
	}
}

func (d *goDriver) ask(r clientRequest) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	switch r.Verb {
	case "connect":
		return "", d.connect(ctx, r)
	case "disconnect":
		// Closing a connection does not wait for the answer, and ending its session does.
		return "", errors.Join(d.sessions[r.Name].Close(ctx), d.connections[r.Name].Close())
	case "sender":
		return d.sender(ctx, r)
	case "receiver":
		return d.receiver(ctx, r)
	case "close":
		if sender := d.senders[r.Name]; sender != nil {
			return "", sender.Close(ctx)
		}
		return "", d.receivers[r.Name].Close(ctx)
	case "send":
		return "", d.senders[r.Name].Send(ctx, messageFor(r), nil)
	case "receive":
		return d.receive(ctx, r)
	}
	return "", fmt.Errorf("go-amqp cannot %s", r.Verb)
}

func (d *goDriver) connect(ctx context.Context, r clientRequest) error {
	options := &goamqp.ConnOptions{ContainerID: r.With["container"], SASLType: goamqp.SASLTypeAnonymous()}
	if r.has("ca") {
		authority, err := os.ReadFile(r.With["ca"])
		if err != nil {
			return err
		}
		options.TLSConfig = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
		options.TLSConfig.RootCAs.AppendCertsFromPEM(authority)
	}
	if r.has("cert") {
		certificate, err := tls.LoadX509KeyPair(r.With["cert"], r.With["key"])
		if err != nil {
			return err
		}
		options.TLSConfig.Certificates, options.SASLType = []tls.Certificate{certificate}, goamqp.SASLTypeExternal("")
	}
	if r.has("user") {
		options.SASLType = goamqp.SASLTypePlain(r.With["user"], r.With["password"])
	}
	socket, err := net.Dial("tcp", "127.0.0.1:"+r.With["port"])
	if err != nil {
		return err
	}
	d.sockets = append(d.sockets, socket)
	if r.has("ca") {
		socket = tls.Client(socket, options.TLSConfig)
	}
	conn, err := goamqp.NewConn(ctx, socket, options)
	if err == nil {
		d.connections[r.Name] = conn
		d.sessions[r.Name], err = conn.NewSession(ctx, nil)
	}
	return err
}

func capabilitiesOf(r clientRequest) []string {
	return strings.FieldsFunc(r.With["capabilities"], func(c rune) bool { return c == ',' })
}

func (d *goDriver) sender(ctx context.Context, r clientRequest) (string, error) {
	options := &goamqp.SenderOptions{DynamicAddress: r.has("dynamic"), TargetCapabilities: capabilitiesOf(r)}
	sender, err := d.sessions[r.With["on"]].NewSender(ctx, r.With["address"], options)
	if err != nil {
		return "", err
	}
	d.senders[r.Name] = sender
	return sender.Address(), nil
}

func (d *goDriver) receiver(ctx context.Context, r clientRequest) (string, error) {
	options := &goamqp.ReceiverOptions{
		Name: cmp.Or(r.With["name"], r.Name), Credit: -1, DynamicAddress: r.has("dynamic"), SourceCapabilities: capabilitiesOf(r),
	}
	if r.has("selector") {
		options.Filters = []goamqp.LinkFilter{goamqp.NewSelectorFilter(r.With["selector"])}
	}
	if r.has("browse") {
		options.SourceDistributionMode = goamqp.SourceDistributionModeCopy
	}
	if r.has("durable") {
		options.SourceDurability, options.SourceExpiryPolicy = goamqp.DurabilityUnsettledState, goamqp.ExpiryPolicyNever
	}
	receiver, err := d.sessions[r.With["on"]].NewReceiver(ctx, r.With["address"], options)
	if err != nil {
		return "", err
	}
	d.receivers[r.Name] = receiver
	return receiver.Address(), nil
}

func messageFor(r clientRequest) *goamqp.Message {
	number := func(key, absent string) int64 {
		n, _ := strconv.ParseInt(cmp.Or(r.With[key], absent), 10, 64)
		return n
	}
	text := func(key string) *string {
		if !r.has(key) {
			return nil
		}
		return new(r.With[key])
	}
	m := &goamqp.Message{
		Header:     &goamqp.MessageHeader{Durable: true, Priority: uint8(number("priority", "4")), TTL: time.Duration(number("ttl", "0")) * time.Millisecond},
		Properties: &goamqp.MessageProperties{To: text("to"), ReplyTo: text("reply"), GroupID: text("group")},
		Value:      r.With["body"],
	}
	if r.has("typed") {
		m.Value = everyGoType
	}
	if r.has("colour") {
		m.ApplicationProperties = map[string]any{"colour": r.With["colour"]}
	}
	if r.has("delay") {
		m.Annotations = goamqp.Annotations{"x-opt-delivery-delay": number("delay", "0")}
	}
	return m
}

func (d *goDriver) receive(ctx context.Context, r clientRequest) (string, error) {
	receiver := d.receivers[r.Name]
	var m *goamqp.Message
	credit, _ := strconv.ParseUint(cmp.Or(r.With["credit"], "1"), 10, 32)
	err := receiver.IssueCredit(uint32(credit))
	switch {
	case err != nil:
	case r.has("now"):
		err = receiver.DrainCredit(ctx, nil)
		m = receiver.Prefetched()
	default:
		m, err = receiver.Receive(ctx, nil)
	}
	if m == nil {
		return "empty", err
	}
	switch outcome := cmp.Or(r.With["outcome"], "accept"); outcome {
	case "accept":
		err = receiver.AcceptMessage(ctx, m)
	case "release":
		err = receiver.ReleaseMessage(ctx, m)
	case "reject":
		err = receiver.RejectMessage(ctx, m, nil)
	case "fail", "elsewhere":
		err = receiver.ModifyMessage(ctx, m, &goamqp.ModifyMessageOptions{DeliveryFailed: outcome == "fail", UndeliverableHere: outcome == "elsewhere"})
	}
	if reflect.DeepEqual(m.Value, everyGoType) {
		m.Value = "typed"
	} else if m.Data != nil {
		m.Value = string(m.GetData())
	}
	p := cmp.Or(m.Properties, &goamqp.MessageProperties{})
	return fmt.Sprintf("%v count=%d priority=%d group=%s reply=%s",
		m.Value, m.Header.DeliveryCount, m.Header.Priority, *cmp.Or(p.GroupID, new("")), *cmp.Or(p.ReplyTo, new(""))), err
}
