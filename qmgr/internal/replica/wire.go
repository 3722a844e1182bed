package replica

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"
)

// protocolVersion is the newest that this release speaks between instances, and oldestProtocol the oldest.
const (
	protocolVersion = 1
	oldestProtocol  = 1
)

// A frame is its kind (1 byte), its length (4) and its content. The instance that dials sends a
// hello, the other answers with its own, and then the frames of one purpose follow.
type frameKind byte

const (
	helloFrame frameKind = iota + 1
	// These are sent on the link that each instance keeps to each other one. A report is answered by an empty ackFrame.
	raftFrame
	reportFrame
	handoverFrame
	ackFrame
	// A refill has a connection of its own: a snapshotFrame, answered by a verdictFrame; then batchFrames, the last of them empty, and another verdict.
	snapshotFrame
	batchFrame
	verdictFrame
)

const (
	frameHeaderBytes = 5
	// maxFrameBytes bounds an entry, and maxHelloBytes what is read before the other end has been admitted.
	maxFrameBytes = 1 << 30
	maxHelloBytes = 64 << 10
)

type frame struct {
	kind    frameKind
	content []byte
}

// hello opens a connection.
type hello struct {
	Protocol, OldestProtocol int
	Name                     string
	Run                      uint64
	Instances                Instances
	// Joined says that it has been in a group.
	Joined bool
	About  about
	// Refill says that the connection is for a snapshot.
	Refill bool `json:",omitempty"`
	// Refusal, in an answer, says why the connection ends. Passing says that the cause may go by itself.
	Refusal string `json:",omitempty"`
	Passing bool   `json:",omitempty"`
}

// holding is what an instance has on its disk.
type holding string

const (
	holdsNothing holding = "nothing"
	// holdsLost means that it has been in a group, and has no store now.
	holdsLost holding = "lost"
	// holdsStore means a store that is in no group, and holdsGroup one that is.
	holdsStore holding = "store"
	holdsGroup holding = "group"
)

// report is what an instance tells the others at each tick.
type report struct {
	Holds                 holding
	ID                    raftID
	Lineage               Lineage `json:",omitempty"`
	Term, Synced, Applied uint64
	// Voters are the ids that it would count as voters after a restart.
	Voters []uint64 `json:",omitempty"`
	// Active says that it has a tenure, and Stalled that its disk has stopped.
	Active, Stalled bool
	// Spare is the disk space that puts may use. NoRoom says that it has refused a refill for want of that.
	Spare  int64
	NoRoom bool `json:",omitempty"`
	// Refill is nil unless one is arriving.
	Refill *Refill `json:",omitempty"`
	// Standings is nil unless it leads.
	Standings []standing `json:",omitempty"`
}

// standing is how an instance is doing, as the leader sees it.
type standing struct {
	Name string
	ID   raftID
	// Synced is how far it has the log, and Needs after which index it will want entries.
	Synced, Needs          uint64
	BacklogBytes           int64
	Heard, Stalled, InSync bool
}

type handoverRequest struct {
	To   string
	Term uint64
}

// snapshotHeader says which store follows, from which leader, and for which id.
type snapshotHeader struct {
	From, To              raftID
	Term, Index, LastTerm uint64
	Membership            *membership
	Bytes                 int64
}

// verdict answers a snapshot's header, and its end.
type verdict struct{ Refusal string }

// message is what travels as JSON.
type message interface {
	hello | report | handoverRequest | snapshotHeader | verdict
}

func jsonFrame[T message](kind frameKind, value T) frame {
	content, _ := json.Marshal(value) // none has anything that could fail
	return frame{kind, content}
}

func decodeFrame[T message](f frame, kind frameKind) (value T, err error) {
	if f.kind != kind {
		return value, fmt.Errorf("a frame of kind %d came in place of one of kind %d", f.kind, kind)
	}
	return value, json.Unmarshal(f.content, &value)
}

// stream is a connection's frames. One goroutine may read it while another writes.
type stream struct {
	conn   *patientConn
	reader *bufio.Reader
	writer *bufio.Writer
}

func newStream(conn net.Conn, patience time.Duration) *stream {
	patient := &patientConn{conn, patience}
	return &stream{patient, bufio.NewReaderSize(patient, 16<<10), bufio.NewWriterSize(patient, 16<<10)}
}

func (s *stream) read(limit int) (frame, error) {
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(s.reader, header[:]); err != nil {
		return frame{}, err
	}
	size := int(binary.BigEndian.Uint32(header[1:]))
	if size > limit {
		return frame{}, fmt.Errorf("a frame has %d bytes, and the limit is %d", size, limit)
	}
	f := frame{frameKind(header[0]), make([]byte, size)}
	_, err := io.ReadFull(s.reader, f.content)
	return f, err
}

func receive[T message](s *stream, kind frameKind) (T, error) {
	f, err := s.read(maxHelloBytes)
	if err != nil {
		var none T
		return none, err
	}
	return decodeFrame[T](f, kind)
}

// add writes a frame, and leaves any error for the flush to report.
func (s *stream) add(f frame) {
	_, _ = s.writer.Write(binary.BigEndian.AppendUint32(append(s.writer.AvailableBuffer(), byte(f.kind)), uint32(len(f.content))))
	_, _ = s.writer.Write(f.content)
}

func (s *stream) send(f frame) error {
	s.add(f)
	return s.writer.Flush()
}

// patientConn fails once the other end has given or taken nothing for a while.
type patientConn struct {
	net.Conn
	patience time.Duration
}

func (c *patientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c *patientConn) Write(p []byte) (written int, err error) {
	const mostAtOnce = 1 << 20
	for written < len(p) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(c.patience)); err == nil {
			var n int
			n, err = c.Conn.Write(p[written:min(len(p), written+mostAtOnce)])
			written += n
		}
	}
	return written, err
}
