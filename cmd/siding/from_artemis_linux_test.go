package main

import (
	"context"
	"os"
	"os/exec"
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
	const network = "ip link set lo up && ip address add 192.0.2.1/32 dev lo"
	if out, err := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--net", "sh", "-c", network).CombinedOutput(); err != nil {
		t.Skipf("cannot make a network namespace: %v %s", err, out)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "broker.xml"), []byte(stock), 0o600); err != nil {
		t.Fatal(err)
	}
	run := regexp.MustCompile(`(?m)^siding run EAST [^#\n]*--bind 0.0.0.0[^#\n]*`).FindString(manualPages(t)["from-artemis"])
	script := strings.Join([]string{
		network,
		"siding import broker.xml 2>&1 | grep 'has no TLS, so its port will not open'",
		run + " &",
		"trap 'kill $!; wait' EXIT",
		"until echo 'PING QMGR' | siding mqsc EAST; do kill -0 $!; sleep 0.05; done",
		"echo $SIDING_PASSWORD | siding user add EAST ops --admin",
		"echo hello | siding put amqp://ops@192.0.2.1:5672 orders",
		"siding get amqp://ops@192.0.2.1:5672 orders | grep hello",
	}, "\n")
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "unshare", "--map-root-user", "--net", "--pid", "--kill-child", "sh", "-exc", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(sidingBinary(t))+":"+os.Getenv("PATH"), "SIDING_HOME="+dir, "SIDING_PASSWORD=a-long-password")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
