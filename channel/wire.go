package channel

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// The protocol versions that this release speaks. A hello settles on the highest in common.
const (
	oldestVersion = 1
	newestVersion = 2

	// originVersion is the first in which a message has its origin.
	originVersion = 2
	// boundsVersion is the first in which a batch says how large it is, and a receiver limits and retires lanes.
	boundsVersion = 2
	// certificatesVersion is the first in which a running channel is shown new certificates.
	certificatesVersion = 2
)

// frameKind opens each frame, followed by the payload's length in four bytes.
type frameKind byte

const (
	frameHello        frameKind = iota + 1 // JSON Hello
	frameAnswer                            // JSON Answer
	framePing                              // a number, padded
	framePong                              // the highest ping number seen
	frameControl                           // the host's bytes
	frameHold                              // why the receiver takes no messages; empty when it does again
	frameLane                              // the queue that a lane's stream is for
	frameStated                            // the receiver's position
	frameBatch                             // a header, followed by its messages
	frameReceipt                           // counts, credit and any refusal
	frameRetire                            // the last position and the name of a lane that its sender has forgotten
	frameRetired                           // the answer: the position that the receiver has kept, or zero, and the lane's name
	frameQueueGone                         // the position and the name of a lane whose queue the receiver does not have
	frameLaneLimit                         // how many lanes may have a stream at once
	frameCertificates                      // in DER, one from each cluster key that its sender has now
)

const frameHeaderBytes = 5

// Limits on what a peer may send.
const (
	maxSmallFrame   = 64 << 10
	maxControlFrame = 64 << 20
	maxMessageBytes = 100 << 20
	maxLanes        = 16384
	maxConnections  = 4096

	maxCertificatesFrame = 8 << 10

	// MaxBatch bounds the messages in one batch, whatever BATCHSZ says.
	MaxBatch = 1024
	// MaxReport leaves an answer room to quote its Report.
	MaxReport = maxSmallFrame/2 - 1024
)

// Identity says who a queue manager is.
type Identity struct {
	Name string
	QMID string
	// Run changes at each start, so that connections to an earlier run are known to be dead.
	Run uint64
}

// Purpose says why a sender has dialled.
type Purpose string

// The purposes. Only Run keeps the connection.
const (
	Run   Purpose = "run"
	Greet Purpose = "greet"
	Ping  Purpose = "ping"
	// Request asks the peer to start its sender of the channel.
	Request Purpose = "request"
	// Survey is a Ping that also asks for the peer's report on itself.
	Survey Purpose = "survey"
)

// Hello is the sender's first frame.
type Hello struct {
	Oldest, Newest int
	From           Identity
	Purpose        Purpose
	// Overview says that the sender of a Survey can read a report that has more than findings.
	Overview bool `json:",omitempty"`
	// Channel is blank from a first contact, which swaps records and carries no messages.
	Channel string
	// Clusters are the channel's. A channel between two queue managers alone has none.
	Clusters []string
	// Port is where the sender listens, if it does.
	Port int `json:",omitempty"`
	// Receivers are the sender's own cluster receivers, whose names must be unique.
	Receivers []string
	// Group is nil unless the sender is replicated, or once was.
	Group *Group `json:",omitempty"`
	// Superseded is the id of a group that answered an earlier hello, and has a successor.
	Superseded uint64 `json:",omitempty"`
	// Question, in a Survey, asks for a Report on something else than the peer's health. The first release ignores it.
	Question string `json:",omitempty"`
	// Release is the version of the sender's program. The first release does not say.
	Release string `json:",omitempty"`
}

// Answer is the receiver's first frame.
type Answer struct {
	Version int
	From    Identity
	// Refusal says why the channel may not run.
	Refusal string `json:",omitempty"`
	// Hold says why the channel may run but not carry messages.
	Hold string `json:",omitempty"`
	// Report answers a Survey, in up to MaxReport bytes of JSON.
	Report string `json:",omitempty"`
	// Group is nil unless the receiver is replicated, or once was.
	Group *Group `json:",omitempty"`
	// Superseded is the id of the sender's group, if the refusal is that it has a successor.
	Superseded uint64 `json:",omitempty"`
	// Release is the version of the receiver's program. The first release does not say.
	Release string `json:",omitempty"`
}

func appendFrame(dst []byte, kind frameKind, payload []byte) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, byte(kind)), uint32(len(payload)))
	return append(dst, payload...)
}

func writeFrame(w io.Writer, kind frameKind, payload []byte) error {
	_, err := w.Write(appendFrame(nil, kind, payload))
	return err
}

func readFrame(r io.Reader, limit int) (frameKind, []byte, error) {
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	payload, err := readBytes(r, binary.BigEndian.Uint32(header[1:]), limit)
	return frameKind(header[0]), payload, err
}

func readBytes(r io.Reader, size uint32, limit int) ([]byte, error) {
	if int64(size) > int64(limit) {
		return nil, tooLong(size, limit)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r, data)
	return data, err
}

func tooLong(size uint32, limit int) error {
	return protocolError(fmt.Sprintf("%d bytes where the limit is %d", size, limit))
}

// expectFrame reads a small frame of one kind, with a payload of at least size bytes.
func expectFrame(r io.Reader, want frameKind, size int) ([]byte, error) {
	kind, payload, err := readFrame(r, maxSmallFrame)
	if err == nil && (kind != want || len(payload) < size) {
		err = protocolError(fmt.Sprintf("frame %d of %d bytes where frame %d was due", kind, len(payload), want))
	}
	return payload, err
}

func writeJSON[T Hello | Answer](w io.Writer, kind frameKind, value T) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFrame(w, kind, payload)
}

func readJSON[T Hello | Answer](r io.Reader, kind frameKind) (value T, err error) {
	payload, err := expectFrame(r, kind, 0)
	if err == nil {
		err = json.Unmarshal(payload, &value)
	}
	return value, err
}

// protocolError is something that a correct peer never sends. It ends the connection.
type protocolError string

func (e protocolError) Error() string { return "the peer broke the channel protocol: " + string(e) }
