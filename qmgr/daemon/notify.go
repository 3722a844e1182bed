package daemon

import (
	"net"
	"os"
	"time"
)

// notify tells systemd of a change, in the words of sd_notify(3), if it started this process with Type=notify.
func (r *running) notify(state string) {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return
	}
	conn, err := net.Dial("unixgram", socket)
	if err == nil {
		defer func() { _ = conn.Close() }()
		_ = conn.SetWriteDeadline(time.Now().Add(5 * time.Second)) // the write reports a closed socket
		_, err = conn.Write([]byte(state))
	}
	if err != nil {
		r.opts.Log.Warn("cannot notify the service manager", "state", state, "cause", err)
	}
}
