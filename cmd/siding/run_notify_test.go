package main

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// The test stands in for systemd: it runs the unit's command line, and owns the socket.
func TestUnitReportsReadinessAndStopping(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	unit, err := os.ReadFile(filepath.Join("..", "..", "docs", "siding@.service"))
	check(err)
	line := regexp.MustCompile(`(?m)^ExecStart=\S+ (.*)`).FindSubmatch(unit)[1]
	args := strings.Fields(strings.NewReplacer("%I", "QM1", "$SIDING_FLAGS", "--isolated").Replace(string(line)))

	home, err := os.MkdirTemp("", "notify-") // t.TempDir may be too long for a socket
	check(err)
	t.Cleanup(func() { check(os.RemoveAll(home)) })
	address := &net.UnixAddr{Net: "unixgram", Name: filepath.Join(home, "notify.sock")}
	socket, err := net.ListenUnixgram(address.Net, address)
	check(err)
	t.Cleanup(func() { check(socket.Close()) })
	expect := func(want string) {
		t.Helper()
		check(socket.SetReadDeadline(time.Now().Add(patience)))
		datagram := make([]byte, 256)
		n, err := socket.Read(datagram)
		check(err)
		if string(datagram[:n]) != want {
			t.Fatalf("told %q, want %q", datagram[:n], want)
		}
	}
	siding := func(args ...string) *exec.Cmd {
		cmd := exec.Command(sidingBinary(t), args...)
		cmd.Env = []string{"SIDING_HOME=" + home, "NOTIFY_SOCKET=" + address.Name}
		return cmd
	}

	d, err := launch("QM1", siding(args...))
	check(err)
	t.Cleanup(func() { check(d.terminate()) })
	expect("READY=1")
	if listed, err := siding("list").Output(); err != nil || !strings.Contains(string(listed), "STATUS(Running)") {
		t.Errorf("it said that it was ready, but is listed as %s (%v)", listed, err)
	}
	check(d.terminate())
	expect("STOPPING=1")
}
