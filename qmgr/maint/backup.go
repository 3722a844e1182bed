package maint

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/xmitq"
)

// Source is an open queue manager.
type Source interface {
	Snapshot() (*store.Snapshot, error)
}

// Backup writes a backup of an open queue manager, which goes on working meanwhile.
// If it fails, what it wrote says why.
func Backup(out io.Writer, from Folder, source Source) error {
	w := &writer{frameWriter: newFrameWriter(out)}
	return w.finish(w.backup(from, source))
}

// BackupStopped is Backup for a queue manager that is not open. The caller holds its folder's lock.
func BackupStopped(out io.Writer, from Folder) error {
	if _, err := os.Stat(from.storeDir()); err != nil {
		return fmt.Errorf("it has no store: %w", err)
	}
	s, err := local.OpenStore(from.storeDir(), &pace.Mutex{}, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	w := &writer{frameWriter: newFrameWriter(out)}
	return w.finish(errors.Join(w.backup(from, s), s.Close()))
}

// Decline writes, in place of a backup, why there is none.
func Decline(out io.Writer, why error) { _ = newFrameWriter(out).finish(why) }

// writer is the store.Visitor that writes frames.
type writer struct {
	*frameWriter
	lastBody sharedBody
}

func (w *writer) backup(from Folder, source Source) error {
	snapshot, err := source.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	taken := time.Now().UTC()
	extent, err := snapshot.Extent()
	if err != nil {
		return err
	}
	head, err := json.Marshal(header{Summary{from.Name, taken, Tally{extent.Messages, extent.Bytes}}, extent.LastID})
	if err != nil {
		return err
	}
	if err := w.frame(frameHeader, head); err != nil {
		return err
	}
	if err := from.files(w.file); err != nil {
		return err
	}
	return snapshot.Walk(w, func(loss store.Loss) error {
		return fmt.Errorf("cannot read %s: %w; to list all the damage, stop it and run: siding check %s", loss.What, loss.Cause, from.Name)
	})
}

func (w *writer) file(name string, content []byte) error {
	return w.frame(frameFile, encodeName(name), content)
}

func (w *writer) Record(name string, value []byte) error {
	return w.frame(frameRecord, encodeName(name), value)
}

func (w *writer) Progress(lane uint64, p xmitq.Progress) error {
	return w.frame(frameProgress, encode(progressEntry{lane, p.Epoch, p.Settled.Epoch, p.Settled.Number}))
}

func (w *writer) Message(m store.Message, body, note []byte) error {
	if w.lastBody.isOf(m) {
		body = nil
	}
	w.lastBody.firstPiece = m.FirstPiece
	return w.frame(frameMessage, encodeMessage(m, note), note, body)
}
