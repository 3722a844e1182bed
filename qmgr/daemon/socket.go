package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

const (
	adminSocket = "admin.sock"
	amqpSocket  = "amqp.sock"

	// maxSocketPath is what fits in a socket address on macOS and the BSDs.
	// Linux allows four bytes more.
	maxSocketPath = 103
)

// The sockets that lead to an open queue manager.
const (
	adminDoor = iota
	amqpDoor
	backupDoor
	doorCount
)

type sockets [doorCount]net.Listener

var socketNames = [doorCount]string{adminDoor: adminSocket, amqpDoor: amqpSocket, backupDoor: backupSocket}

// DialAdmin connects to the queue manager's MQSC socket.
func (f Folder) DialAdmin() (net.Conn, error) { return f.dial(adminSocket) }

// DialAMQP connects to the queue manager's AMQP socket.
func (f Folder) DialAMQP() (net.Conn, error) { return f.dial(amqpSocket) }

func (f Folder) dial(socket string) (net.Conn, error) {
	conn, err := withSocketAddress(f.path(socket), func(address string) (net.Conn, error) {
		return net.Dial("unix", address)
	})
	switch {
	case err == nil:
		return conn, nil
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("cannot reach queue manager %s: %w", f.name, err)
	case f.exists():
		return nil, f.notRunning()
	default:
		return nil, f.notFound()
	}
}

// socketListener is a listening socket that removes its file when it is closed.
type socketListener struct {
	net.Listener
	path string
}

// listen needs the folder's lock: it replaces the socket that a crash left.
func (f Folder) listen(socket string) (*socketListener, error) {
	path := f.path(socket)
	_ = os.Remove(path) // if this matters, the bind fails and says why
	listener, err := withSocketAddress(path, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address})
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open the socket of queue manager %s: %w", f.name, err)
	}
	listener.SetUnlinkOnClose(false) // the address may be a temporary link, which has gone
	d := &socketListener{listener, path}
	if err := os.Chmod(path, 0o600); err != nil {
		_ = d.Close()
		return nil, fmt.Errorf("cannot protect the socket of queue manager %s: %w", f.name, err)
	}
	return d, nil
}

func (d *socketListener) Close() error {
	_ = os.Remove(d.path) // a socket left behind only refuses connections
	return d.Listener.Close()
}

// withSocketAddress calls use with an address for the socket at path. A path too long to
// be an address is reached through a private link that lasts for the call.
func withSocketAddress[T any](path string, use func(address string) (T, error)) (T, error) {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	var none T
	short, err := os.MkdirTemp("/tmp", "siding-") // not $TMPDIR, which may be long too
	if err != nil {
		return none, fmt.Errorf("%q is too long for a socket and cannot be linked (%v); use a shorter SIDING_HOME", path, err)
	}
	defer func() { _ = os.RemoveAll(short) }()
	link := filepath.Join(short, "folder")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}
