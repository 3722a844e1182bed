package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/xmitq"
)

// mirrored is a local engine that also gives each batch that reaches its log to the engine in memory,
// which is the plainest statement of what batches mean, and the one that simulations use.
type mirrored struct {
	*Engine
	model   *memory.Engine
	reached bool
}

func (m *mirrored) Append(ctx context.Context, b *store.Batch) error {
	m.reached = false
	err := m.Engine.Append(ctx, b)
	if m.reached {
		return errors.Join(err, m.model.Append(ctx, b), m.model.Barrier(ctx))
	}
	return err
}

func openMirrored(t *testing.T, dir string, model *memory.Image, l limits, intercept Interceptor) *opened {
	t.Helper()
	m := &mirrored{Engine: must(open(dir, slog.New(slog.DiscardHandler), l, nil))(t), model: memory.Open(model, nil)}
	if l != byHand {
		m.startWorkers()
	}
	m.Intercept(func(step Step, take func() error) error {
		return intercept(step, func() error {
			if step == Commit {
				m.reached = true
			}
			return take()
		})
	})
	expectImage(t, m.Engine, model)
	return must(load(m, m.Engine))(t)
}

// expectReads reads everything as a writer does, past its cache.
func expectReads(t *testing.T, e *Engine, model *memory.Image) {
	t.Helper()
	for id, m := range model.Messages {
		var got, want []byte
		if m.FirstPiece == 0 {
			got, want = must(e.Body(m.Ref, func(uint64, []byte) {}))(t), model.Bodies[id]
		} else {
			got, want = must(e.Piece(m.FirstPiece))(t), model.Pieces[m.FirstPiece]
		}
		if !bytes.Equal(got, want) || m.Ref.Flags.Has(xmitq.DeadLetter) && !bytes.Equal(must(e.Note(id))(t), model.Notes[id]) {
			t.Fatalf("the body or the note of %+v has changed", m)
		}
	}
	for lane := range uint64(5) {
		if got := must(e.Progress(lane))(t); got != model.Lanes[lane] {
			t.Fatalf("lane %d is at %v, want %v", lane, got, model.Lanes[lane])
		}
	}
}

// expectNoGarbage deletes every message, and demands that Badger then has no value that one could have had.
func expectNoGarbage(t *testing.T, o *opened) {
	t.Helper()
	for _, m := range o.messages {
		o.DeleteMessage(m.Ref)
	}
	check(t, errors.Join(o.checkpoint(), o.checkpoint()))
	view := must(o.local.db.View())(t)
	defer view.Close()
	check(t, view.ValueIDs(func(id uint64) { t.Errorf("value %d outlives every message", id) }))
}

// Each run works until a step of one kind fails, before or after it is taken, and the next opens what that left.
func TestACrashAtAnyStepLosesAndRevivesNothing(t *testing.T) {
	t.Parallel()
	random, dir, model := rand.New(rand.NewPCG(1, 2)), t.TempDir(), memory.NewImage()
	steps, runs, redone := []Step{Commit, Transact, SyncBadger, DropSegments, Transact}, 40, 0
	if *long {
		runs = 2000
	}
	for run := range runs {
		fatal, after, left := steps[run%len(steps)], run/len(steps)%2 == 0, random.IntN(4)
		if fatal == Commit {
			left *= 20
		}
		o := openMirrored(t, dir, model, byHand, func(step Step, take func() error) error {
			if step == fatal {
				left--
			}
			switch {
			case left >= 0:
				return take()
			case after:
				return errors.Join(take(), errCrash)
			}
			return errCrash
		})
		if o.local.frozen != nil {
			redone++
		}
		for w, err := newWorkload(o, random), error(nil); !errors.Is(err, errCrash); {
			switch n := random.IntN(30); n {
			case 0:
				err = o.freeze()
			case 1:
				err = o.checkpoint()
			case 2:
				if err = o.Wait(); err == nil {
					expectReads(t, o.local, model)
				}
			case 3:
				if o.local.frozen == nil {
					err = o.local.db.Repack(0)
				}
			default:
				err = w.commit()
			}
			if !errors.Is(err, errCrash) {
				check(t, err)
			}
		}
		o.crash()
		if run%4 == 0 {
			examined := must(Examine(dir, func(damage error) { t.Errorf("run %d: %v", run, damage) }))(t)
			expectSame(t, fmt.Sprint("what Examine finds after run ", run), examined, model)
			examined.Close()
		}
	}
	o := openMirrored(t, dir, model, byHand, takeEveryStep)
	defer func() { check(t, o.close()) }()
	expectNoGarbage(t, o)
	if redone < 3 {
		t.Errorf("only %d checkpoints were cut short, so this shows little", redone)
	}
}

func takeEveryStep(_ Step, take func() error) error { return take() }

func TestReadsAndSnapshotsAreRightWhileCheckpointsRun(t *testing.T) {
	t.Parallel()
	random, dir, model := rand.New(rand.NewPCG(3, 4)), t.TempDir(), memory.NewImage()
	var checkpoints uint64
	for run := range 6 {
		o := openMirrored(t, dir, model, constantly, takeEveryStep)
		w := newWorkload(o, random)
		check(t, w.commit())
		snapshot, then := must(o.local.Snapshot())(t), model.Clone()
		for i := range 100 {
			check(t, w.commit())
			if i%10 == 0 {
				expectReads(t, o.local, model)
				expectImage(t, o.local, model)
			}
		}
		expectSame(t, "an old snapshot", snapshot, then)
		snapshot.Close()
		checkpoints += o.Checkpoints().Finished
		if run%2 == 0 {
			o.crash()
		} else {
			check(t, o.close())
		}
	}
	o := openMirrored(t, dir, model, byHand, takeEveryStep)
	defer func() { check(t, o.close()) }()
	expectNoGarbage(t, o)
	if checkpoints < 20 {
		t.Errorf("there were only %d checkpoints", checkpoints)
	}
}
