package budget

import (
	"math"
	"syscall"
)

// Share is a part of the process's file descriptors, in 32nds.
//
// Each kind of client has its own, so that a flood of one kind shuts out no other. The
// remaining six parts are for the store, which must always be able to open a file, and for senders.
type Share int

// The shares.
const (
	AMQPPorts  Share = 12 // all of them together
	AMQPSocket Share = 8
	HTTP       Share = 4
	MQSC       Share = 1
	// ChannelsByTCP is for those that come in. Channels by UDP share one socket.
	ChannelsByTCP Share = 1
)

// Descriptors returns how many files and sockets the process may have open.
func Descriptors() int {
	limit := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for a resource that does not exist
	return int(min(limit.Cur, math.MaxInt32))
}

// Fit lowers, to what the share allows, how many clients are served and how many more may be waiting to be told that they are not.
func (s Share) Fit(served, refusing int) (int, int) {
	sockets := Descriptors() / 32 * int(s)
	refusing = min(refusing, sockets/8)
	return min(served, sockets-refusing), refusing
}
