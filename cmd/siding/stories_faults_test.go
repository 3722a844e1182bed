package main

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/amqp"
)

// A relay stands in front of a queue manager's port. Losing the answers at a
// chosen byte of a transfer leaves messages in doubt, whatever the timing.
type relay struct {
	front     net.PacketConn
	target    string
	untilMute atomic.Int64
	workers   sync.WaitGroup
}

func (s *story) relay(args []string) {
	name, port := args[0], strconv.Itoa(reservePort(s.tb))
	front, err := net.ListenPacket("udp", "127.0.0.1:"+port)
	s.Check(err)
	r := &relay{front: front, target: "127.0.0.1:" + s.Getenv(name+"_PORT")}
	r.untilMute.Store(math.MaxInt64)
	r.workers.Go(r.forward)
	s.tb.Cleanup(func() {
		_ = front.Close()
		r.workers.Wait()
	})
	s.relays[name] = r
	s.Setenv(name+"_ADDR", "127.0.0.1("+port+")")
}

func (s *story) mute(args []string) { s.relays[args[0]].untilMute.Store(int64(s.number(args[1]))) }

func (s *story) unmute(args []string) { s.relays[args[0]].untilMute.Store(math.MaxInt64) }

func (r *relay) forward() {
	backs := map[string]net.Conn{}
	packet := make([]byte, 1<<16)
	for {
		n, caller, err := r.front.ReadFrom(packet)
		if err != nil {
			break
		}
		back := backs[caller.String()]
		if back == nil {
			if back, err = net.Dial("udp", r.target); err != nil {
				continue
			}
			backs[caller.String()] = back
			r.workers.Go(func() { r.answer(back, caller) })
		}
		r.untilMute.Add(-int64(n))
		_, _ = back.Write(packet[:n]) // like any network, it may lose a packet
	}
	for _, back := range backs {
		_ = back.Close()
	}
}

func (r *relay) answer(back net.Conn, caller net.Addr) {
	packet := make([]byte, 1<<16)
	for {
		n, err := back.Read(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil && r.untilMute.Load() > 0 {
			_, _ = r.front.WriteTo(packet[:n], caller)
		}
	}
}

func (s *story) forge(args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	socket, err := s.folder(args[0]).DialAMQP()
	s.Check(err)
	conn, err := goamqp.NewConn(ctx, socket, &goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
	s.Check(err)
	defer func() { _ = conn.Close() }()
	session, err := conn.NewSession(ctx, nil)
	s.Check(err)
	sender, err := session.NewSender(ctx, args[1], nil)
	s.Check(err)

	names := []string{
		string(amqp.DeadReason), string(amqp.DeadQueue), string(amqp.DeadQueueManager), string(amqp.DeadTime), string(amqp.ReasonInfo),
		amqp.PutUser, amqp.PutTime,
		"QMID", "RQMNAME", "CLWLRANK", "epoch", "lane", "number", "_AMQ_ROUTE_TO",
	}
	values := []any{"C", int32(2085), -1.5, true, []byte{0xff}, uint64(math.MaxUint64), nil, time.Unix(0, 0)}
	for i, body := range s.numbered(args[2]) {
		message := goamqp.NewMessage([]byte(body))
		message.Header = &goamqp.MessageHeader{Durable: true, Priority: 4}
		message.Properties = &goamqp.MessageProperties{To: new(args[1] + "@C"), MessageID: "always the same", UserID: []byte("treasury")}
		message.ApplicationProperties, message.Annotations = map[string]any{}, goamqp.Annotations{}
		for _, name := range names {
			message.ApplicationProperties[name] = values[i%len(values)]
			message.Annotations[name] = values[i%len(values)]
		}
		s.Check(sender.Send(ctx, message, nil))
	}
}

func (s *story) rubbish(args []string) {
	folder := s.folder(args[0])
	dialPort := func() (net.Conn, error) { return net.Dial("udp", "127.0.0.1:"+s.Getenv(args[0]+"_PORT")) }
	for _, dial := range []func() (net.Conn, error){folder.DialAdmin, folder.DialAMQP, dialPort} {
		for _, unit := range []string{"\x00", "\xff", "\xc0\x00\x00\x00\x01", "GET / HTTP/1.1\r\n"} {
			conn, err := dial()
			s.Check(err)
			_, err = conn.Write(bytes.Repeat([]byte(unit), 1300/len(unit)))
			s.Check(errors.Join(err, conn.Close()))
		}
	}
}

func (s *story) corrupt(args []string) {
	text, found := []byte(args[1]), false
	s.Check(filepath.WalkDir(s.folder(args[0]).Dir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(content, text) {
			return err
		}
		found = true
		return os.WriteFile(path, bytes.ReplaceAll(content, text, bytes.Repeat([]byte("?"), len(text))), 0o600)
	}))
	if !found {
		s.Fatalf("no file of %s holds %q", args[0], text)
	}
}
