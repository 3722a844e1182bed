package local

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerdb"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
)

// notAmong returns the lines that another list lacks.
func notAmong(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

func TestDamageToAnyFileIsReportedByItsName(t *testing.T) {
	t.Parallel()
	k := killed(t)
	if got := must(openAndList(t, k.files.write(t)))(t); !slices.Equal(got, k.lines) {
		t.Fatalf("a kill alone left %d things of %d", len(got), len(k.lines))
	}
	harms := k.harms()
	for _, h := range harms {
		t.Run(h.name+" "+h.what, func(t *testing.T) {
			switch got, err := openAndList(t, k.files.with(h.name, h.file).write(t)); {
			case err == nil && !h.harmless:
				t.Errorf("it was passed over, leaving %d things of %d", len(got), len(k.lines))
			case err == nil && !slices.Equal(got, k.lines):
				t.Error("the contents changed")
			case err != nil && !h.isNamedIn(err):
				t.Errorf("the report does not name it: %v", err)
			case len(notAmong(got, k.lines)) > 0:
				t.Error("damaged bytes were served")
			}
		})
	}
	t.Logf("%d damaged stores", len(harms))
}

func TestARefusedStoreIsWholeOnceItsFileIsMended(t *testing.T) {
	t.Parallel()
	k := killed(t)
	for _, name := range append(k.files.named(".log"), logMark, k.files.named(".mem")[0], "000002.vlog", "MANIFEST") {
		sound := k.files[name]
		flipped := sound.flipped(len(sound.data)-5, 1)
		for _, spoilt := range []*savedFile{&flipped, nil} {
			dir := k.files.with(name, spoilt).write(t)
			if _, err := openAndList(t, dir); !errors.Is(err, store.ErrDamaged) {
				t.Fatalf("with %s damaged, a start gave %v", name, err)
			}
			sound.writeTo(t, filepath.Join(dir, name))
			if got := must(openAndList(t, dir))(t); !slices.Equal(got, k.lines) {
				t.Errorf("with %s mended, the store has %d things of %d", name, len(got), len(k.lines))
			}
		}
	}
}

func TestAStoreThatHasLostItsLogFolderIsRefused(t *testing.T) {
	t.Parallel()
	k := killed(t)
	for _, files := range []savedFiles{k.files, k.files.with(formatFile, nil)} {
		dir := files.write(t)
		aside := filepath.Join(t.TempDir(), "log")
		check(t, os.Rename(logDir(dir), aside))
		inBadger, errExamine := examineAndList(t, dir)
		_, errOpen := openAndList(t, dir)
		for _, err := range []error{errOpen, errExamine} {
			if !errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), logDir(dir)) {
				t.Errorf("the report is %v", err)
			}
		}
		if len(inBadger) == 0 {
			t.Error("Examine did not read what is in Badger")
		}
		check(t, os.Rename(aside, logDir(dir)))
		if got := must(openAndList(t, dir))(t); !slices.Equal(got, k.lines) {
			t.Errorf("with its log back, the store has %d things of %d", len(got), len(k.lines))
		}
	}
}

// zeroMark is a HIGHWATER that a power cut has set back.
var zeroMark = savedFile{durable.AppendSealed(nil, []byte(durable.HighWaterFile), make([]byte, 8)), 8 + durable.SealBytes}

// Badger's header shows that the entry was synced, though the mark does not.
func TestDamageToWhatACheckpointHasBegunToSaveIsNoTornEnd(t *testing.T) {
	t.Parallel()
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	o.put([]byte("a small body"))
	check(t, o.Wait())
	o.put(make([]byte, store.PieceBytes))
	o.local.Intercept(func(step Step, take func() error) error {
		if step == Transact {
			return errors.Join(take(), errCrash)
		}
		return take()
	})
	if err := o.checkpoint(); !errors.Is(err, errCrash) {
		t.Fatalf("the checkpoint gave %v", err)
	}
	o.crash()
	dir := o.local.dir
	zeroMark.writeTo(t, filepath.Join(dir, logMark))
	segment := flipIn(t, dir, ".log", "small body")
	read, errExamine := examineAndList(t, dir)
	_, errOpen := openAndList(t, dir)
	if len(read) != 1 || !strings.Contains(fmt.Sprint(errExamine), segment) || !strings.Contains(fmt.Sprint(errOpen), segment) {
		t.Fatalf("Examine read %d messages and said %v, and a start said %v", len(read), errExamine, errOpen)
	}
	flipIn(t, dir, ".log", "rmall body")
	if got := must(openAndList(t, dir))(t); len(got) != 2 {
		t.Errorf("once mended, the store has %d messages of 2", len(got))
	}
}

func TestWhatAKillLeavesDoesNotStopAStart(t *testing.T) {
	t.Parallel()
	k := killed(t)
	aheadLog, valueLog, segment := k.files.named(".mem")[1], "000002.vlog", k.files.named(".log")[1]
	// written returns a log of Badger's up to its end. Its last checksum may end in zeros, which a savedFile leaves out.
	dir := k.files.write(t)
	written := func(name string) savedFile {
		data := k.files[name].data
		for badgerfile.CheckEnded(badgerfile.File{Path: filepath.Join(dir, name), Size: int64(len(data) + 1)}) == nil {
			data = append(slices.Clip(data), 0)
		}
		return savedFile{data, int64(len(data))}
	}
	followedBy := func(name string, whole savedFile, more string) savedFiles {
		return savedFiles{name: {slices.Concat(whole.data, []byte(more)), k.files[name].size}}
	}
	const nextSegment = "log/000000000099-0123456789abcdef.log"
	for what, left := range map[string]savedFiles{
		"empty files":        {"00099.mem": {}, "000099.vlog": {}, "000099.sst": {}, badgerfile.DiscardFile: {}, nextSegment: {}, formatFile + ".new": {}},
		"logs just made":     {"00099.mem": {size: 2 * badgerfile.MemTableBytes}, "000003.vlog": {size: 256 << 20}, valueLog: written(valueLog), nextSegment: {size: 8 << 20}},
		"half a table":       {"000099.sst": {[]byte("half"), 4096}},
		"half a transaction": followedBy(aheadLog, written(aheadLog), "\x40\x00\x09\x70half"),
		"half a large value": followedBy(valueLog, written(valueLog), "\x00\x00\x11\x80\x80\x02\x00half"),
		"half a commit":      followedBy(segment, k.files[segment], string(k.files[segment].data[:30])),
		"marks that lag":     {durable.HighWaterFile: zeroMark, logMark: zeroMark},
	} {
		files := maps.Clone(k.files)
		maps.Copy(files, left)
		dir := files.write(t)
		for _, read := range []func(*testing.T, string) ([]string, error){examineAndList, openAndList} {
			if got, err := read(t, dir); err != nil || !slices.Equal(got, k.lines) {
				t.Errorf("%s: found %d things of %d: %v", what, len(got), len(k.lines), err)
			}
		}
	}
}

func TestDamageToATableInUseIsNotServed(t *testing.T) {
	t.Parallel()
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	ref := o.put([]byte("a small body"))
	o = o.reopenCompacted(t)
	name := flipIn(t, o.local.dir, ".sst", "small body")
	_, err := o.Body(ref)
	if !errors.Is(err, store.ErrDamaged) {
		t.Fatalf("reading it gave %v", err)
	}
	o.Fail(err)
	if report := fmt.Sprint(o.close()); !strings.Contains(report, name) {
		t.Errorf("the store stopped with %s, which does not name %s", report, name)
	}
}

func TestDamageToASegmentInUseIsNeitherServedNorSaved(t *testing.T) {
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	ref := o.put([]byte("a small body"))
	check(t, o.Wait())
	segment := flipIn(t, o.local.dir, ".log", "small body")
	_, errRead := o.local.Body(ref, nil)
	errClose := o.close()
	_, errOpen := openAndList(t, o.local.dir)
	for _, err := range []error{errRead, errClose, errOpen} {
		if !errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), segment) {
			t.Errorf("the report is %v", err)
		}
	}
}

// The value log's collector can revive a deleted body. This does the same by hand.
func TestABodyThatNoRecordNamesIsSweptNotServed(t *testing.T) {
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	ref := o.put(make([]byte, unpackedBytes))
	check(t, o.checkpoint())
	o.DeleteMessage(ref)
	o.changeBadger(t, func(c *badgerdb.Checkpoint) error { return c.SetValue(ref.ID, make([]byte, unpackedBytes)) })
	o = o.reopen(t, byHand)
	defer func() { check(t, o.close()) }()
	check(t, o.checkpoint())
	if _, err := o.Body(ref); len(o.messages) != 0 || !errors.Is(err, store.ErrMissing) {
		t.Errorf("%d messages came back, and reading the body gave %v", len(o.messages), err)
	}
}

func TestAMessageWithNoBodyStopsAStart(t *testing.T) {
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	ref := o.put(make([]byte, unpackedBytes))
	o.changeBadger(t, func(c *badgerdb.Checkpoint) error { return c.DeleteValue(ref.ID) })
	check(t, o.close())
	if _, err := openWith(o.local.dir, byHand, nil); !errors.Is(err, store.ErrMissing) {
		t.Errorf("a start gave %v", err)
	}
}

// changeBadger makes a checkpoint, and then a change that the log knows nothing of.
func (o *opened) changeBadger(t *testing.T, change func(*badgerdb.Checkpoint) error) {
	t.Helper()
	check(t, o.checkpoint())
	c := o.local.db.NewCheckpoint(t.Context(), o.local.db.Header().Saved, 0)
	check(t, errors.Join(change(c), c.Finish()))
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	text := fmt.Appendf(nil, formatLine+"and what else it may say\n", badgerdb.Format+1)
	dir := killed(t).files.with(formatFile, &savedFile{text, int64(len(text))}).with("00099.mem", &savedFile{}).write(t)
	before := filesOf(t, dir)
	_, errOpen := openAndList(t, dir)
	_, errExamine := examineAndList(t, dir)
	if !errors.Is(errOpen, errNewer) || !errors.Is(errExamine, errNewer) || !reflect.DeepEqual(filesOf(t, dir), before) {
		t.Errorf("the files changed, or the errors are %v and %v", errOpen, errExamine)
	}
}
