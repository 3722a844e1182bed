package channel

import (
	"sync"

	"github.com/quic-go/quic-go"
)

// A connection's window is how many bytes QUIC will hold that have yet to be read. It starts small, and
// grows if a fast or distant sender needs it to.
const (
	firstStreamWindow     = 512 << 10
	firstConnectionWindow = 1 << 20
	usualWindowGrowth     = 32 << 20
)

// windows bounds what the windows of all incoming connections together have grown by.
type windows struct {
	mu          sync.Mutex
	limit, used int
	grown       map[*quic.Conn]int
}

// SetWindowGrowth limits the bytes by which the receive windows of all incoming channels together may grow, from 1 MiB each.
func (n *Network) SetWindowGrowth(bytes int) {
	n.windows.mu.Lock()
	defer n.windows.mu.Unlock()
	n.windows.limit = bytes
}

// admit lets a connection's window grow, until leave is called.
func (w *windows) admit(conn *quic.Conn) (leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.grown[conn] = 0
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.used -= w.grown[conn]
		delete(w.grown, conn)
	}
}

// grow reports whether a connection's window may grow. None takes more than it leaves for the others.
func (w *windows) grow(conn *quic.Conn, by uint64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	grown, admitted := w.grown[conn]
	if !admitted || grown+int(by) > w.limit-w.used-int(by) {
		return false
	}
	w.grown[conn] += int(by)
	w.used += int(by)
	return true
}
