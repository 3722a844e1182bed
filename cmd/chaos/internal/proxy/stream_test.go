package proxy

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"
)

func TestAPartitionHoldsUpOneWayOfAStreamAndItsEnd(t *testing.T) {
	l := newLine(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.check(err)
	defer func() { _ = listener.Close() }()
	front, err := l.FrontStreams("B", listener.Addr().String(), map[netip.Addr]string{netip.MustParseAddr("127.0.0.1"): "A"})
	l.check(err)
	heal := l.Inflict(Harm{Paths: []Path{{"B", "A"}}, Loss: 1})
	a, err := net.Dial("tcp", front)
	l.check(err)
	defer func() { _ = a.Close() }()
	b, err := listener.Accept()
	l.check(err)

	_, err = io.WriteString(a, "?")
	l.check(err)
	_, err = b.Read(make([]byte, 1))
	l.check(err)
	_, err = io.WriteString(b, "late")
	l.check(errors.Join(err, b.Close(), a.SetReadDeadline(time.Now().Add(3*resendAfter))))
	if got, err := io.ReadAll(a); len(got) > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("during the partition it read %q, %v", got, err)
	}
	heal()
	l.check(a.SetReadDeadline(time.Now().Add(time.Minute)))
	if got, err := io.ReadAll(a); string(got) != "late" || err != nil {
		t.Errorf("after the partition it read %q, %v", got, err)
	}
}
