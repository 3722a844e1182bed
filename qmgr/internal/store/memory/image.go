package memory

import (
	"fmt"
	"maps"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// Image stands for a disk: it is all that outlasts an engine. A clone is a backup, and a new one a wiped disk.
type Image struct {
	// Messages, Bodies and Notes are by the message's id.
	Messages      map[uint64]store.Message
	Bodies, Notes map[uint64][]byte
	Pieces        map[uint64][]byte
	Lanes         map[uint64]xmitq.Progress
	Records       map[string][]byte
	LastID        uint64
}

// NewImage returns an empty image.
func NewImage() *Image {
	return &Image{
		Messages: map[uint64]store.Message{}, Bodies: map[uint64][]byte{}, Notes: map[uint64][]byte{}, Pieces: map[uint64][]byte{},
		Lanes: map[uint64]xmitq.Progress{}, Records: map[string][]byte{},
	}
}

// Clone returns a copy. The two share the bytes of bodies and values, which never change.
func (im *Image) Clone() *Image {
	return &Image{
		maps.Clone(im.Messages), maps.Clone(im.Bodies), maps.Clone(im.Notes), maps.Clone(im.Pieces),
		maps.Clone(im.Lanes), maps.Clone(im.Records), im.LastID,
	}
}

// apply is the plainest statement of what a batch means.
func (im *Image) apply(b *store.Batch) {
	if b.DiscardStaged {
		im.discardStaged()
	}
	for _, c := range b.Messages {
		switch id := c.Ref.ID; c.Action {
		case store.SetBody:
			im.Bodies[id] = c.Data
		case store.SetNote:
			im.Notes[id] = c.Data
		case store.SetMessage:
			im.Messages[id] = c.Message
		case store.DeleteMessage:
			delete(im.Messages, id)
			delete(im.Bodies, id)
		case store.DeleteNote:
			delete(im.Notes, id)
		case store.SetPiece:
			im.Pieces[id] = c.Data
		case store.DeletePiece:
			delete(im.Pieces, id)
		}
	}
	for _, c := range b.Lanes {
		if c.Delete {
			delete(im.Lanes, c.Lane)
		} else {
			im.Lanes[c.Lane] = c.Progress
		}
	}
	for _, c := range b.Records {
		if c.Value == nil {
			delete(im.Records, c.Name)
		} else {
			im.Records[c.Name] = c.Value
		}
	}
	im.LastID = max(im.LastID, b.LastID)
}

// Extent is part of store.Contents.
func (im *Image) Extent() (store.Extent, error) {
	extent := store.Extent{LastID: im.LastID, Messages: uint64(len(im.Messages))}
	for _, m := range im.Messages {
		extent.Bytes += uint64(m.Ref.BodySize())
	}
	return extent, nil
}

// Walk is part of store.Contents.
func (im *Image) Walk(v store.Visitor, lost func(store.Loss) error) error {
	for _, name := range slices.Sorted(maps.Keys(im.Records)) {
		if err := v.Record(name, im.Records[name]); err != nil {
			return err
		}
	}
	for _, lane := range slices.Sorted(maps.Keys(im.Lanes)) {
		if err := v.Progress(lane, im.Lanes[lane]); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(im.Messages)) {
		m := im.Messages[id]
		body, err := im.bodyOf(m)
		if err == nil {
			err = v.Message(m, body, im.Notes[id])
		} else {
			err = lost(store.Loss{What: fmt.Sprint("message ", id), Place: m.Place, Cause: err})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close is part of store.Contents.
func (im *Image) Close() {}

// bodyOf also finds a message that a writer recorded without its body or its note.
func (im *Image) bodyOf(m store.Message) ([]byte, error) {
	if m.Ref.Flags.Has(xmitq.Noted) && im.Notes[m.Ref.ID] == nil {
		return nil, store.Missing(m.Ref.ID)
	}
	if m.FirstPiece == 0 {
		return find(im.Bodies, m.Ref.ID)
	}
	return m.JoinPieces(func(id uint64) ([]byte, error) { return find(im.Pieces, id) })
}

// named returns the ids of the messages, and of their pieces.
func (im *Image) named() map[uint64]bool {
	named := map[uint64]bool{}
	for id, m := range im.Messages {
		named[id] = true
		for piece := range m.Pieces() {
			named[piece] = true
		}
	}
	return named
}

func (im *Image) discardStaged() {
	named := im.named()
	for _, values := range []map[uint64][]byte{im.Bodies, im.Notes, im.Pieces} {
		maps.DeleteFunc(values, func(id uint64, _ []byte) bool { return !named[id] })
	}
}
