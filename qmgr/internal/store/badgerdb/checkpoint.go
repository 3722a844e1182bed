package badgerdb

import (
	"context"
	"errors"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

// Checkpoint brings the DB up to one entry of the log, in as many transactions as that takes. Each says what the
// target is, and the last that it has been reached. To make the same changes again, after a crash, gives the same result.
// Its methods copy the bytes that they are given. After an error it must not be used.
type Checkpoint struct {
	ctx context.Context
	transaction
	// newFrom is the id from which nothing was here when the checkpoint began.
	newFrom uint64
	page    pageEdit
}

// NewCheckpoint begins one up to the entry with that index and last id. It waits for disk space until ctx is done.
func (db *DB) NewCheckpoint(ctx context.Context, target, lastID uint64) *Checkpoint {
	before := db.Header()
	header := Header{LastID: max(lastID, before.LastID), Saved: before.Saved, Target: target, Horizon: before.Horizon}
	return &Checkpoint{ctx: ctx, transaction: transaction{db: db, header: header}, newFrom: before.LastID + 1}
}

// Hurry chooses large transactions, which cost less for each byte and keep the disk from others for longer.
func (c *Checkpoint) Hurry(isBehind bool) { c.isHurried = isBehind }

// SetRecord sets a named record, or deletes it if the value is nil. Call it once for a name.
func (c *Checkpoint) SetRecord(name string, value []byte) error {
	if err := c.setRecord(name, value); err != nil {
		return err
	}
	return c.commitIfFull(c.ctx)
}

// SetLane sets or deletes a lane's numbering.
func (c *Checkpoint) SetLane(change store.LaneChange) error {
	if key := idKey(progressPrefix, change.Lane); change.Delete {
		c.delete(key)
	} else {
		c.set(key, encodeProgress(change.Progress))
	}
	return c.commitIfFull(c.ctx)
}

// SetValue sets a piece, a note, or a body that does not come with its message.
func (c *Checkpoint) SetValue(id uint64, data []byte) error {
	c.set(idKey(valuePrefix, id), data)
	return c.commitIfFull(c.ctx)
}

// DeleteValue deletes what has that id, if anything does.
func (c *Checkpoint) DeleteValue(id uint64) error {
	if err := c.deleteValue(id); err != nil {
		return err
	}
	return c.commitIfFull(c.ctx)
}

// deleteValue looks first, so that only what was there counts as garbage.
func (t *transaction) deleteValue(id uint64) error {
	key, txn := idKey(valuePrefix, id), t.db.latest()
	defer txn.Discard()
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	t.garbage += item.EstimatedSize()
	t.delete(key)
	return nil
}

// Packs reports whether a new body of that length is best given to SetMessage.
func Packs(size int) bool { return size < smallBytes }

// SetMessage adds or moves a message. The body is nil unless it is new and Packs says so.
// The ids of this and DeleteMessage must rise from call to call.
func (c *Checkpoint) SetMessage(m store.Message, body []byte) error {
	if err := c.turnTo(m.Ref.ID); err != nil {
		return err
	}
	c.page.set(m, body)
	return nil
}

// DeleteMessage deletes a message, if it is here, and a body that has its id.
func (c *Checkpoint) DeleteMessage(id uint64) error {
	if err := c.turnTo(id); err != nil {
		return err
	}
	c.page.remove(id)
	return nil
}

// turnTo makes the page with an id the one in hand, so that each is read and written once.
func (c *Checkpoint) turnTo(id uint64) error {
	first := id - id%pageIDs
	if c.page.isOpen && c.page.first == first {
		return nil
	}
	if err := c.page.close(&c.transaction); err != nil {
		return err
	}
	if err := c.commitIfFull(c.ctx); err != nil {
		return err
	}
	return c.page.open(c.db, first, first < c.newFrom)
}

// SetHorizon says up to which entry the deletions go that it has counted on. Call it before Finish.
func (c *Checkpoint) SetHorizon(index uint64) { c.header.Horizon = index }

// Finish writes the rest, and that the target has been reached. Call Sync before relying on that.
func (c *Checkpoint) Finish() error {
	if err := c.page.close(&c.transaction); err != nil {
		return err
	}
	c.header.Saved = c.header.Target
	return c.commit(c.ctx)
}
