package channel

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/siding-mq/siding/xmitq"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// network makes one whose certificate is for certified, and whose hello says claimed.
func network(t *testing.T, keyFile, certified, claimed string) *Network {
	t.Helper()
	trust, err := LoadTrust(keyFile, certified)
	check(t, err)
	n := NewNetwork(Identity{Name: claimed, QMID: claimed + "_1"}, trust, 30*time.Second)
	t.Cleanup(func() { check(t, n.Close()) })
	return n
}

// doorman admits calls for the channel TO.B alone.
type doorman struct{}

func (doorman) Admit(hello Hello, _ *Link) (ReceiverSession, string, error) {
	if hello.Channel != "TO.B" {
		return nil, "", errors.New("no such channel")
	}
	return nil, "", nil
}

func listen(t *testing.T, n *Network) Target {
	t.Helper()
	l, err := n.Listen(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}, doorman{})
	check(t, err)
	return Target{Addresses: []string{l.address.String()}, Hello: Hello{Purpose: Ping, Channel: "TO.B"}}
}

func TestHelloNeedsTheSameKeyAndTheCertifiedName(t *testing.T) {
	key, foreign := filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "key")
	target := listen(t, network(t, key, "B", "B"))
	for want, caller := range map[string]*Network{
		"do not share a cluster.key": network(t, foreign, "A", "A"),
		`certificate is for "A"`:     network(t, key, "A", "C"),
	} {
		if _, err := caller.Call(t.Context(), target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	caller := network(t, key, "A", "A")
	for name, refusal := range map[string]string{"TO.B": "", "TO.X": "no such channel"} {
		target.Hello.Channel = name
		answer, err := caller.Call(t.Context(), target)
		if err != nil || answer.From.Name != "B" || answer.Refusal != refusal {
			t.Errorf("%s: got %+v, %v", name, answer, err)
		}
	}
	if _, err := caller.Call(t.Context(), listen(t, network(t, key, "D", "B"))); err == nil {
		t.Error("an answer under another's name was believed")
	}
}

func TestAReceiverRefusesACallerThatTrustsAnybody(t *testing.T) {
	target := listen(t, network(t, filepath.Join(t.TempDir(), "key"), "B", "B"))
	stranger := network(t, filepath.Join(t.TempDir(), "key"), "A", "A")
	config := stranger.trust.config()
	config.VerifyConnection = nil
	remote, err := net.ResolveUDPAddr("udp", target.Addresses[0])
	check(t, err)
	transport, err := stranger.senderSocket(remote.AddrPort().Addr().Unmap())
	check(t, err)
	conn, err := transport.Dial(t.Context(), remote, config, quicConfig(time.Minute, -1))
	if err == nil {
		_, _, err = stranger.exchangeHellos(conn, target.Hello)
	}
	if err == nil || !strings.Contains(err.Error(), "bad certificate") {
		t.Errorf("got %v, want the certificate refused", err)
	}
}

func TestRubbishEndsOnlyItsOwnConnection(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	target, caller := listen(t, network(t, key, "B", "B")), network(t, key, "A", "A")
	remote, err := net.ResolveUDPAddr("udp", target.Addresses[0])
	check(t, err)
	transport, err := caller.senderSocket(remote.AddrPort().Addr().Unmap())
	check(t, err)
	_, err = transport.WriteTo(bytes.Repeat([]byte{0xff}, 1300), remote)
	check(t, err)
	conn, err := transport.Dial(t.Context(), remote, caller.trust.config(), quicConfig(time.Minute, -1))
	check(t, err)
	stream, err := conn.OpenStream()
	check(t, err)
	_, err = stream.Write([]byte("GET / HTTP/1.1\r\n"))
	check(t, err)
	<-conn.Context().Done()
	if cause := plainError(context.Cause(conn.Context())); !strings.Contains(cause.Error(), "broke the channel protocol") {
		t.Errorf("closed with %v", cause)
	}
	_, err = caller.Call(t.Context(), target)
	check(t, err)
}

func TestHelloSettlesOnTheHighestCommonVersion(t *testing.T) {
	var n Network
	if answer, _ := n.admit(Hello{Oldest: 1, Newest: 99, Channel: "TO.B"}, &Link{}, doorman{}); answer.Version != newestVersion || answer.Refusal != "" {
		t.Errorf("a newer peer got %+v", answer)
	}
	if answer, _ := n.admit(Hello{Oldest: 98, Newest: 99, Channel: "TO.B"}, &Link{}, doorman{}); !strings.Contains(answer.Refusal, "no protocol version in common") {
		t.Errorf("a far newer peer got %+v", answer)
	}
}

func TestQueueManagersThatStartTogetherShareOneKey(t *testing.T) {
	file := filepath.Join(t.TempDir(), "cluster.key")
	trusts := make([]*Trust, 8)
	var starts sync.WaitGroup
	for i := range trusts {
		starts.Go(func() { trusts[i], _ = LoadTrust(file, "QM") })
	}
	starts.Wait()
	for _, trust := range trusts {
		if trust == nil || trust.resetKey != trusts[0].resetKey {
			t.Fatal("they read different keys")
		}
	}
	entries, err := os.ReadDir(filepath.Dir(file))
	check(t, err)
	info, err := os.Stat(file)
	check(t, err)
	if len(entries) != 1 || info.Mode().Perm() != 0o600 {
		t.Errorf("%d files, and the key has mode %v", len(entries), info.Mode())
	}
	check(t, os.WriteFile(file, []byte("oops"), 0o600))
	if _, err := LoadTrust(file, "QM"); err == nil || !strings.Contains(err.Error(), "not an Ed25519 private key") {
		t.Errorf("a spoilt key gave %v", err)
	}
}

func TestBatchesAndReceiptsSurviveTheWire(t *testing.T) {
	batch := Batch{After: xmitq.Position{Epoch: 1 << 63, Number: 9}, Messages: []Message{
		{Data: []byte("one"), Note: []byte("why"), Attempts: 2, Hops: 3, OriginSize: 1, Delay: time.Minute, Priority: 9, Flags: xmitq.Persistent, TTL: time.Hour}, {Data: []byte{}},
	}}
	wire := batches(newestVersion).bytes(batch)
	if got, err := batches(newestVersion).read(bytes.NewReader(wire)); err != nil || !reflect.DeepEqual(got, batch) {
		t.Errorf("got %+v, %v", got, err)
	}
	for size := range len(wire) {
		if _, err := batches(newestVersion).read(bytes.NewReader(wire[:size])); err == nil {
			t.Errorf("a batch cut to %d bytes was read", size)
		}
	}
	batch.Messages[0].Priority = 10
	if _, err := batches(newestVersion).read(bytes.NewReader(batches(newestVersion).bytes(batch))); err == nil {
		t.Error("priority 10 was read")
	}
	receipt := xmitq.Receipt{Accepted: 1, MaxMessages: 2, MaxBytes: 3, MaxMoved: 4, Reason: 2053, Text: "full", Refused: true}
	var buffer bytes.Buffer
	check(t, writeReceipt(&buffer, receipt))
	if got, err := readReceipt(&buffer); err != nil || got != receipt {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRetriesBackOffThenFollowTheTimers(t *testing.T) {
	var b backoff
	var got []time.Duration
	for {
		delay, again := b.next(Retry{ShortCount: 2, ShortDelay: time.Second, LongCount: 1, LongDelay: time.Minute})
		if !again {
			break
		}
		got = append(got, delay/time.Millisecond)
	}
	if want := []time.Duration{100, 200, 400, 800, 1000, 1000, 60000}; !reflect.DeepEqual(got, want) {
		t.Errorf("delays in ms are %d, want %d", got, want)
	}
}
