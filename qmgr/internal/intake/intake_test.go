package intake

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"testing"
	"testing/synctest"

	"github.com/siding-mq/siding/qmgr/internal/budget"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const mebibyte = 1 << 20

func withDisk(t *testing.T, spare int64) *Intake {
	sizes := budget.Sizes{Arriving: 8 * chunkBytes, SmallPuts: mebibyte, LargePuts: 4 * mebibyte}
	return New(Config{Budget: sizes, Dir: t.TempDir(), SpareDisk: func() int64 { return spare }})
}

func wantNothingKept(t *testing.T, in *Intake) {
	t.Helper()
	if files, _ := os.ReadDir(in.config.Dir); !in.Idle() || len(files) > 0 {
		t.Errorf("left: %d bytes in memory, the spool %v and the files %v", in.arriving.Load(), in.spool.file, files)
	}
}

func TestInterleavedMessagesComeOutWholeWithinTheBudget(t *testing.T) {
	in, source := withDisk(t, 1<<40), rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	var partials [6]Partial
	var sent [6][]byte
	for i := range partials {
		partials[i] = in.Begin()
	}
	finish := func(i int) {
		whole, err := partials[i].Join([]byte("head"), []byte("tail"), 7)
		if want := "head" + string(sent[i]) + "tail"; err != nil || string(whole) != want || cap(whole) < len(want)+7 {
			t.Fatalf("%d bytes with room for %d came of %d, or they differ: %v", len(whole), cap(whole), len(want), err)
		}
		sent[i] = nil
	}
	var mostSpooled int64
	for range 1000 {
		i, data := random.IntN(len(partials)), make([]byte, random.IntN(1<<random.IntN(18)))
		_, _ = source.Read(data)
		if n, err := partials[i].Write(data); err != nil || n != len(data) {
			t.Fatal(n, err)
		}
		sent[i], mostSpooled = append(sent[i], data...), max(mostSpooled, in.spool.bytes)
		inMemory := 0
		for _, p := range partials {
			for _, c := range p.chunks {
				inMemory += len(c.data)
			}
		}
		if inMemory > in.config.Budget.Arriving {
			t.Fatalf("%d bytes are in memory", inMemory)
		}
		if random.IntN(10) == 0 {
			finish(i)
		}
	}
	for i := range partials {
		finish(i)
	}
	if mostSpooled == 0 {
		t.Error("nothing went to the file")
	}
	wantNothingKept(t, in)
}

func TestAFullDiskRefusesOnlyWhatDoesNotFitInMemory(t *testing.T) {
	in := withDisk(t, 2*chunkBytes)
	p := in.Begin()
	if n, err := p.Write(bytes.Repeat([]byte("x"), mebibyte)); reason.Of(err) != reason.NoSpace || n != 10*chunkBytes {
		t.Errorf("%d bytes were taken, and then %v", n, err)
	}
	p.Drop()
	wantNothingKept(t, in)
}

func TestLargeMessagesGoOneAtATimeInOrderAndSmallOnesPassThem(t *testing.T) {
	in := withDisk(t, 0)
	synctest.Test(t, func(t *testing.T) {
		type holder struct {
			Turn
			place int
		}
		holders := make(chan holder, 12)
		for place := range cap(holders) {
			go func() {
				turn, _ := in.AwaitTurn(t.Context(), 100*mebibyte)
				holders <- holder{turn, place}
			}()
			synctest.Wait()
		}
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := in.AwaitTurn(gone, mebibyte); err == nil {
			t.Error("a client that has gone got a turn")
		}
		for place := range cap(holders) {
			synctest.Wait()
			small, passed := in.TryTurn(smallBytes)
			small.End()
			h := <-holders
			if h.place != place || len(holders) > 0 || !passed {
				t.Errorf("turn %d went to %d and %d more; a small message passed: %v", place, h.place, len(holders), passed)
			}
			h.End()
		}
	})
}

func TestTheSpoolsSpaceIsNotAllLeftForItsCloseToFree(t *testing.T) {
	const size = 3*shrinkBytes + chunkBytes
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	if err := file.Truncate(size); err != nil {
		t.Fatal(err)
	}
	discard(file, size)
	left, err := os.Stat(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	if left.Size() > shrinkBytes {
		t.Errorf("%d bytes were left", left.Size())
	}
	if file.Close() == nil {
		t.Error("it was still open")
	}
}
