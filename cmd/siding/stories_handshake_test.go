package main

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"io"
	"sync"

	"github.com/quic-go/quic-go"

	"github.com/siding-mq/siding/channel"
)

// halfOpenPeer plays a queue manager that has done the TLS handshake, and holds back its hello or its answer.
type halfOpenPeer struct {
	self    channel.Identity
	control *quic.Stream
	dialled bool
}

// handshakeDone is a quic.TokenStore. A server sends a token once it has accepted the client's certificate.
type handshakeDone func()

func (done handshakeDone) Put(string, *quic.ClientToken) { done() }
func (handshakeDone) Pop(string) *quic.ClientToken       { return nil }

func (s *story) handshake(args []string) {
	name := args[0]
	certificate, err := tls.LoadX509KeyPair(s.MkAbs(name+".crt"), s.MkAbs(name+".key"))
	s.Check(err)
	config := &tls.Config{
		Certificates: []tls.Certificate{certificate}, NextProtos: []string{"siding-channel"},
		InsecureSkipVerify: true, ClientAuth: tls.RequireAnyClientCert,
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	s.halfOpen = halfOpenPeer{self: channel.Identity{Name: name, QMID: name}, dialled: len(args) > 1}
	if s.halfOpen.dialled {
		s.halfOpen.control = s.dialChannelPort(ctx, args[1], config)
		return
	}
	listener, err := quic.ListenAddr("127.0.0.1:"+s.Getenv(name+"_PORT"), config, nil)
	s.Check(err)
	s.tb.Cleanup(func() { _ = listener.Close() })
	conn, err := listener.Accept(ctx)
	s.Check(err)
	s.tb.Cleanup(func() { _ = conn.CloseWithError(0, "") })
	s.halfOpen.control, err = conn.AcceptStream(ctx) // which comes with the hello
	s.Check(err)
}

func (s *story) dialChannelPort(ctx context.Context, manager string, config *tls.Config) *quic.Stream {
	accepted := make(chan struct{})
	tokens := handshakeDone(sync.OnceFunc(func() { close(accepted) }))
	conn, err := quic.DialAddr(ctx, "127.0.0.1:"+s.Getenv(manager+"_PORT"), config, &quic.Config{TokenStore: tokens})
	s.Check(err)
	s.tb.Cleanup(func() { _ = conn.CloseWithError(0, "") })
	select {
	case <-accepted:
	case <-ctx.Done():
		s.Fatalf("%s did not accept the certificate", manager)
	}
	control, err := conn.OpenStream()
	s.Check(err)
	return control
}

func (s *story) hello(args []string) {
	const frameHello, frameAnswer, headerBytes = 1, 2, 5
	p := s.halfOpen
	send := func(kind byte, payload []byte, err error) {
		s.Check(err)
		_, err = p.control.Write(append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(payload))), payload...))
		s.Check(err)
	}
	if !p.dialled {
		answer, err := json.Marshal(channel.Answer{Version: 1, From: p.self})
		send(frameAnswer, answer, err)
		return
	}
	hello, err := json.Marshal(channel.Hello{Oldest: 1, Newest: 1, From: p.self, Purpose: channel.Run, Channel: args[0]})
	send(frameHello, hello, err)
	_, err = io.CopyN(io.Discard, p.control, headerBytes)
	s.Check(err)
	var answer channel.Answer
	s.Check(json.NewDecoder(p.control).Decode(&answer))
	s.report(outcome{stdout: answer.Refusal})
}
