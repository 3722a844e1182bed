package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// inNetworkNamespace runs a shell script in dir, on a network that leads nowhere. Whatever it starts ends with it.
func inNetworkNamespace(t *testing.T, dir, script string) {
	t.Helper()
	inNetworkNamespaceFor(t, 3*patience, dir, script)
}

func inNetworkNamespaceFor(t *testing.T, limit time.Duration, dir, script string) {
	t.Helper()
	path := filepath.Dir(sidingBinary(t)) + ":" + os.Getenv("PATH")
	run := func(script string) ([]byte, error) {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		cmd := exec.CommandContext(ctx, "unshare", "--map-root-user", "--net", "--mount", "--pid", "--kill-child", "sh", "-exc", script)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "PATH="+path, "SIDING_HOME="+dir, "SIDING_PASSWORD=a-long-password")
		return cmd.CombinedOutput()
	}
	if out, err := run("ip link add type veth"); err != nil {
		if os.Getenv("SIDING_TEST_MOUNT") == "required" {
			t.Fatalf("cannot make a network in a namespace: %v %s", err, out)
		}
		t.Skipf("cannot make a network in a namespace: %v %s", err, out)
	}
	if out, err := run(script); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// The router's link to B has an MTU of 1,280. A's own has 1,500, so only the path tells it of the limit.
func TestAChannelRunsThroughARouterWithAnMTUOf1280(t *testing.T) {
	inNetworkNamespace(t, t.TempDir(), `
mount -t tmpfs tmpfs /run
echo 1 > /proc/sys/net/ipv4/ip_forward
attach() { # HOST SUBNET MTU
	ip netns add $1
	ip link add to$1 mtu $3 type veth peer name eth mtu $3 netns $1
	ip address add $2.1/24 dev to$1
	ip link set to$1 up
	ip -n $1 address add $2.2/24 dev eth
	ip -n $1 link set eth up
	ip -n $1 route add default via $2.1
	ip netns exec $1 siding run $1 --bind $2.2 --port 1414 &
	until echo 'PING QMGR' | siding mqsc $1; do kill -0 $!; sleep 0.05; done
}
attach A 192.0.2 1500
attach B 198.51.100 1280
siding mqsc B <<END
DEFINE CHANNEL(A.B) CHLTYPE(RCVR)
DEFINE QLOCAL(Q)
END
siding mqsc A <<END
DEFINE QLOCAL(B) USAGE(XMITQ)
DEFINE CHANNEL(A.B) CHLTYPE(SDR) XMITQ(B) CONNAME('198.51.100.2(1414)')
START CHANNEL(A.B)
END
seq -f %05000g 200 > sent
siding put A Q@B < sent
siding get B Q --count 200 --wait 30s | cmp - sent`)
}
