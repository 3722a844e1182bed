package local

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/qmgr/simulation/disk"
	"github.com/siding-mq/siding/xmitq"
)

var powerRounds = flag.Int("power-rounds", 1, "repeat each test that cuts the power so many times, with other seeds")

// A powerTrial is one store, on a disk whose power can be cut, and what it may hold.
type powerTrial struct {
	*testing.T
	disk   *disk.Disk
	dir    string
	random *rand.Rand
	// possible has the store as last confirmed, and then as each later batch would leave it.
	possible []*memory.Image
	took     map[Step]int
	// These count the cuts, and the batches under way that a restart did and did not find.
	cuts, kept, lost int
}

// eachPowerTrial plays a test once in each round.
func eachPowerTrial(t *testing.T, play func(*powerTrial)) {
	t.Parallel()
	for round := range *powerRounds {
		t.Run(fmt.Sprint("round ", round), func(t *testing.T) {
			p := &powerTrial{T: t, disk: disk.ForTest(t), random: rand.New(rand.NewPCG(uint64(round), uint64(durable.Checksum([]byte(t.Name()))))), took: map[Step]int{}}
			p.dir, p.possible = filepath.Join(p.disk.Dir(), "store"), []*memory.Image{memory.NewImage()}
			play(p)
			p.reopen()
			t.Logf("%d cuts, %d commits, %d checkpoints; of the batches under way %d were kept and %d lost", p.cuts, p.took[Commit], p.took[DropSegments], p.kept, p.lost)
		})
	}
}

// kill runs a child until it kills itself. What it did not sync is still in the page cache.
func (p *powerTrial) kill(plan childPlan) {
	p.Helper()
	plan.Dir, plan.Seed = p.dir, p.random.Uint64()
	reports, childsEnd, err := os.Pipe()
	check(p, err)
	defer func() { _ = reports.Close() }()
	var output bytes.Buffer
	child := exec.CommandContext(p.Context(), os.Args[0], "-test.run=^TestPowerChild$", "-test.timeout=2m")
	child.Env = append(os.Environ(), planVariable+"="+string(must(json.Marshal(plan))(p)))
	child.Stdout, child.Stderr, child.ExtraFiles = &output, &output, []*os.File{childsEnd}
	check(p, errors.Join(child.Start(), childsEnd.Close()))
	for decoder := gob.NewDecoder(reports); ; {
		var report childReport
		if decoder.Decode(&report) != nil {
			break
		}
		p.note(report)
	}
	_ = child.Wait()
	if status := child.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL || output.Len() > 0 {
		p.Fatalf("the child with the plan %+v ended with %v:\n%s", plan, child.ProcessState, &output)
	}
}

func (p *powerTrial) note(report childReport) {
	last := len(p.possible) - 1
	switch {
	case report.Found != nil:
		// The child acts on what it found, so no later cut may take that back.
		i := p.match("the store", report.Found)
		p.kept, p.lost, p.possible = p.kept+i, p.lost+last-i, p.possible[i:i+1]
	case report.Batch != nil:
		next := p.possible[last].Clone()
		model := memory.Open(next, nil)
		check(p, errors.Join(model.Append(p.Context(), report.Batch), model.Barrier(p.Context())))
		p.possible = append(p.possible, next)
	case report.Confirmed:
		p.possible = p.possible[last:]
	default:
		p.took[report.Took]++
	}
}

// match returns which of the possible stores has those holdings.
func (p *powerTrial) match(what string, got *holdings) int {
	for i, image := range p.possible {
		if want := holdingsOf(p, image); slices.Equal(got.Lines, want.Lines) && got.Extent == want.Extent {
			return i
		}
	}
	want := holdingsOf(p, p.possible[0])
	without := func(lines, others []string) []string {
		return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	}
	p.Fatalf("%s does not hold what was confirmed: it has %+v for %+v, lacks %v, and should not have %v",
		what, got.Extent, want.Extent, without(want.Lines, got.Lines), without(got.Lines, want.Lines))
	return 0
}

// cut runs a child, and cuts the power as it dies. It looks at what is left as siding check does, which changes nothing.
func (p *powerTrial) cut(loss disk.Loss, plan childPlan) {
	p.Helper()
	p.kill(plan)
	check(p, p.disk.Cut(loss, p.random.Uint64()))
	p.cuts++
	if !Exists(p.dir) {
		return // The next start is judged like any other.
	}
	when := fmt.Sprintf("after a cut that lost %s, at %+v,", loss, plan)
	examined := must(Examine(p.dir, func(damage error) { p.Fatal(when, damage) }))(p)
	defer examined.Close()
	p.match(when+" the store", holdingsOf(p, examined))
}

func (p *powerTrial) reopen() { p.kill(childPlan{Steps: []Step{childIsOpen}}) }

func (p *powerTrial) anyLoss() disk.Loss { return disk.Losses[p.random.IntN(len(disk.Losses))] }

func (p *powerTrial) upTo(d time.Duration) time.Duration {
	return 1 + time.Duration(p.random.Int64N(int64(d)))
}

// afterSome returns steps that come after a few commits.
func (p *powerTrial) afterSome(steps ...Step) []Step {
	return append(slices.Repeat([]Step{Commit}, 1+p.random.IntN(12)), steps...)
}

func TestAPowerCutDuringACommit(t *testing.T) {
	eachPowerTrial(t, func(p *powerTrial) {
		for _, loss := range disk.Losses {
			p.cut(loss, childPlan{Steps: p.afterSome(), After: true})
			p.cut(loss, childPlan{Steps: p.afterSome(childAppends)})
			p.cut(loss, childPlan{Steps: p.afterSome(), Delay: p.upTo(time.Millisecond)})
		}
		if p.lost == 0 {
			p.Error("no cut lost a write that was not synced, so this shows nothing")
		}
	})
}

func TestAPowerCutDuringACheckpoint(t *testing.T) {
	eachPowerTrial(t, func(p *powerTrial) {
		// The second child consumes what the first one's checkpoint had written.
		p.cut(p.anyLoss(), childPlan{Backlog: true, Steps: []Step{Commit, Transact}, After: true})
		p.cut(p.anyLoss(), childPlan{Drain: true, Steps: []Step{childCloses}, After: true})
		for _, step := range []Step{Transact, SyncBadger} {
			p.cut(disk.LoseAll, childPlan{Steps: p.afterSome(step)})
			p.cut(disk.LoseAll, childPlan{Steps: p.afterSome(step), After: true})
			p.cut(p.anyLoss(), childPlan{Steps: p.afterSome(step), Delay: p.upTo(time.Millisecond)})
		}
		p.cut(p.anyLoss(), childPlan{Steps: []Step{childCloses}, Delay: p.upTo(20 * time.Millisecond)})
	})
}

// The second checkpoint drops a segment, and the commit after it is the first in that segment's second use. It
// writes over blocks that have been written before, so ext4 syncs it without its journal, and so without the segment's new name.
func TestAPowerCutAsSegmentsAreDroppedAndUsedAgain(t *testing.T) {
	eachPowerTrial(t, func(p *powerTrial) {
		drops := []Step{DropSegments, DropSegments}
		p.cut(disk.LoseAll, childPlan{FillSegments: true, Steps: append(drops, Commit), After: true})
		p.cut(p.anyLoss(), childPlan{FillSegments: true, Steps: append(drops, childAppends)})
		p.cut(p.anyLoss(), childPlan{FillSegments: true, Steps: drops, After: true})
		p.cut(p.anyLoss(), childPlan{FillSegments: true, Steps: drops, Delay: p.upTo(time.Millisecond)})
	})
}

func TestAPowerCutAtAnyInstant(t *testing.T) {
	eachPowerTrial(t, func(p *powerTrial) {
		for i := range 6 {
			busy := 150 * time.Millisecond
			if i == 0 && *powerRounds > 1 {
				busy = 8 * time.Second // long enough for Badger to compact its tables and collect its value logs
			}
			p.cut(p.anyLoss(), childPlan{Constantly: true, Steps: []Step{DropSegments}, Delay: p.upTo(busy)})
			p.cut(p.anyLoss(), childPlan{Constantly: true, Steps: []Step{childStarts}, Delay: p.upTo(40 * time.Millisecond)})
		}
	})
}

// A restart after a kill reads what is only in the page cache, and may tell a sender that it is safe.
func TestAPowerCutAfterAKillTakesNothingBack(t *testing.T) {
	eachPowerTrial(t, func(p *powerTrial) {
		p.kill(childPlan{Steps: p.afterSome(childAppends)})
		p.cut(disk.LoseAll, childPlan{Steps: []Step{childIsOpen}})
		if p.kept != 1 {
			p.Error("the restart did not find the write that was not synced, so this shows nothing")
		}
		for _, last := range []Step{childIsOpen, Commit, DropSegments} {
			p.kill(childPlan{Constantly: true, Steps: []Step{Transact}, Delay: p.upTo(50 * time.Millisecond)})
			p.cut(p.anyLoss(), childPlan{Steps: []Step{last}, After: true})
		}
	})
}

// cutEachStepOfTheFirstStart has begin lay out the store afresh for each cut.
func (p *powerTrial) cutEachStepOfTheFirstStart(begin func() *memory.Image) {
	plans := []childPlan{{Steps: []Step{childIsOpen}}, {Steps: []Step{Commit}, After: true}}
	for _, step := range []Step{CreateLog, WriteFormat, Transact} {
		plans = append(plans, childPlan{Steps: []Step{step}}, childPlan{Steps: []Step{step}, After: true})
	}
	for _, step := range []Step{childStarts, CreateLog} {
		plans = append(plans, childPlan{Steps: []Step{step}, Delay: p.upTo(5 * time.Millisecond)})
	}
	for _, plan := range plans {
		check(p, errors.Join(os.RemoveAll(p.dir), durable.SyncPath(p.disk.Dir())))
		p.possible = []*memory.Image{begin()}
		loss := disk.LoseAll
		if plan.Delay > 0 || *powerRounds > 1 {
			loss = p.anyLoss()
		}
		p.cut(loss, plan)
		p.reopen()
	}
}

func TestAPowerCutAsAStoreIsMade(t *testing.T) {
	eachPowerTrial(t, func(p *powerTrial) { p.cutEachStepOfTheFirstStart(memory.NewImage) })
}

func TestAPowerCutDuringAnUpgrade(t *testing.T) {
	const released = "../../../../testdata/formats/1/store"
	eachPowerTrial(t, func(p *powerTrial) {
		contents := must(Examine(released, func(damage error) { p.Fatal(damage) }))(p)
		defer contents.Close()
		image := imageOfFormat1{memory.NewImage()}
		image.LastID = must(contents.Extent())(p).LastID
		check(p, contents.Walk(image, stopAtLoss))
		if len(image.Messages) == 0 || len(image.Records) == 0 {
			p.Fatal("the old store is empty, so this shows nothing")
		}
		p.cutEachStepOfTheFirstStart(func() *memory.Image {
			check(p, os.CopyFS(p.dir, os.DirFS(released)))
			for _, file := range must(os.ReadDir(p.dir))(p) {
				check(p, durable.SyncPath(filepath.Join(p.dir, file.Name())))
			}
			return image.Image
		})
	})
}

// imageOfFormat1 is a Visitor that fills an image from a store in which no body has pieces.
type imageOfFormat1 struct{ *memory.Image }

func (im imageOfFormat1) Record(name string, value []byte) error {
	im.Records[name] = bytes.Clone(value)
	return nil
}

func (im imageOfFormat1) Progress(lane uint64, p xmitq.Progress) error {
	im.Lanes[lane] = p
	return nil
}

func (im imageOfFormat1) Message(m store.Message, body, note []byte) error {
	im.Messages[m.Ref.ID], im.Bodies[m.Ref.ID] = m, bytes.Clone(body)
	if note != nil {
		im.Notes[m.Ref.ID] = bytes.Clone(note)
	}
	return nil
}
