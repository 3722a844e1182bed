package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestManual keeps a page's commands on loopback. This runs the siding run of from-artemis.md
// as it is written, with --bind 0.0.0.0, in a network namespace that leads nowhere.
func TestAStockAcceptorOpensAsTheManualShows(t *testing.T) {
	const stock = `<configuration><core><acceptors>
  <acceptor name="amqp">tcp://0.0.0.0:5672?tcpSendBufferSize=1048576;protocols=AMQP;useEpoll=true</acceptor>
</acceptors></core></configuration>`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "broker.xml"), []byte(stock), 0o600); err != nil {
		t.Fatal(err)
	}
	run := regexp.MustCompile(`(?m)^siding run EAST [^#\n]*--bind 0.0.0.0[^#\n]*`).FindString(manualPages(t)["from-artemis"])
	script := strings.Join([]string{
		"ip link set lo up && ip address add 192.0.2.1/32 dev lo",
		"siding import broker.xml 2>&1 | grep 'has no TLS, so its port will not open'",
		run + " &",
		"trap 'kill $!; wait' EXIT",
		"until echo 'PING QMGR' | siding mqsc EAST; do kill -0 $!; sleep 0.05; done",
		"echo $SIDING_PASSWORD | siding user add EAST ops --admin",
		"echo hello | siding put amqp://ops@192.0.2.1:5672 orders",
		"siding get amqp://ops@192.0.2.1:5672 orders | grep hello",
	}, "\n")
	inNetworkNamespace(t, dir, script)
}
