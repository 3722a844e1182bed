package maint

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// destination takes what a backup holds.
type destination interface {
	store.Visitor
	file(name string, content []byte) error
}

// nowhere is the destination of a check.
type nowhere struct{}

func (nowhere) file(string, []byte) error                   { return nil }
func (nowhere) Record(string, []byte) error                 { return nil }
func (nowhere) Progress(uint64, xmitq.Progress) error       { return nil }
func (nowhere) Message(store.Message, []byte, []byte) error { return nil }

// Verify reads a backup of the named queue manager to its end, and makes every test that Restore does.
func Verify(in io.Reader, name string, progress Progress) (Summary, error) {
	r, err := newReader(in, name, progress)
	if err != nil {
		return Summary{}, err
	}
	return r.Summary, r.copyTo(nowhere{})
}

// reader reads a backup whose header it has.
type reader struct {
	header
	frames    *frameReader
	progress  Progress
	inventory *inventory
	done      Tally
	// lastMessage is the id of the message before, since no two may share one.
	lastMessage uint64
	lastBody    sharedBody
}

func newReader(in io.Reader, name string, progress Progress) (*reader, error) {
	frames, err := newFrameReader(in)
	if err != nil {
		return nil, err
	}
	r := &reader{frames: frames, progress: progress, inventory: newInventory()}
	switch kind, payload, err := frames.next(); {
	case err != nil:
		return nil, err
	case kind != frameHeader || json.Unmarshal(payload, &r.header) != nil || r.LastID > store.MaxID:
		return nil, frames.damaged("is not a header")
	case r.Name != name:
		return nil, fmt.Errorf("the backup is of queue manager %.60q, and a queue manager cannot be renamed", r.Name)
	}
	return r, progress(Tally{}, r.Tally)
}

func (r *reader) copyTo(to destination) error {
	for before := frameFile; ; {
		kind, payload, err := r.frames.next()
		switch {
		case err != nil:
			return err
		case kind < before || kind > frameEnd:
			return r.frames.damaged("is out of place")
		case kind == frameEnd:
			return r.end()
		}
		if err := r.entry(kind, payload, to); err != nil {
			return err
		}
		before = kind
	}
}

func (r *reader) entry(kind frameKind, payload []byte, to destination) error {
	switch kind {
	case frameFile:
		name, content, ok := decodeNamed(payload)
		if _, allowed := (Folder{}).pathOf(name); ok && allowed {
			return to.file(name, content)
		}
	case frameRecord:
		if name, value, ok := decodeNamed(payload); ok && len(name) <= store.MaxNameBytes && r.inventory.addRecord(name, value) == nil {
			return to.Record(name, value)
		}
	case frameProgress:
		var p progressEntry
		if n, err := binary.Decode(payload, binary.BigEndian, &p); err == nil && n == len(payload) {
			return to.Progress(p.Lane, xmitq.Progress{Epoch: p.Epoch, Settled: xmitq.Position{Epoch: p.SettledEpoch, Number: p.SettledNumber}})
		}
	case frameMessage:
		if m, body, note, ok := decodeMessage(payload, r.frames.version, r.lastBody); ok && m.Ref.ID > r.lastMessage && m.Ref.ID <= r.LastID {
			return r.message(m, body, note, to)
		}
	}
	return r.frames.damaged("is malformed")
}

func (r *reader) message(m store.Message, body, note []byte, to destination) error {
	if !r.inventory.hasPlaceFor(m) {
		return r.frames.damaged("is a message on no queue")
	}
	if err := to.Message(m, body, note); err != nil {
		return err
	}
	r.lastMessage, r.lastBody = m.Ref.ID, sharedBody{m.FirstPiece, body}
	r.done.add(body)
	return r.progress(r.done, r.Tally)
}

func (r *reader) end() error {
	switch undefined := r.inventory.undefinedQueues(); {
	case r.done != r.Tally:
		return fmt.Errorf("%w: it holds %v, and its header says %v", ErrDamaged, r.done, r.Tally)
	case r.inventory.manager != r.Name:
		return fmt.Errorf("%w: it lacks the identity of %s", ErrDamaged, r.Name)
	case len(undefined) > 0:
		return fmt.Errorf("%w: queue %q has no definition", ErrDamaged, undefined[0])
	}
	return r.frames.atEnd()
}
