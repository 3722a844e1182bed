package local

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
	"github.com/siding-mq/siding/qmgr/internal/store/space"
	"github.com/siding-mq/siding/qmgr/internal/wal"
	"github.com/siding-mq/siding/xmitq"
)

const (
	// unpackedBytes is the length from which a body is stored alone, in a value log.
	unpackedBytes = 16 << 10
	logMark       = "log/" + durable.HighWaterFile
)

// savedFile is a file without the zeros at its end.
type savedFile struct {
	data []byte
	size int64
}

func (f savedFile) flipped(at int, bit byte) savedFile {
	f.data = bytes.Clone(f.data)
	f.data[at] ^= bit
	return f
}

// savedFiles is the folder of a small store, by path. That of an open store is what a kill would leave.
type savedFiles map[string]savedFile

func filesOf(t *testing.T, dir string) savedFiles {
	t.Helper()
	files := savedFiles{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == space.BallastFile {
			return err
		}
		file, err := os.Open(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil // Badger has just flushed or compacted it
		}
		check(t, err)
		data := must(io.ReadAll(io.LimitReader(file, 1<<20)))(t)
		files[name] = savedFile{bytes.TrimRight(data, "\x00"), must(file.Stat())(t).Size()}
		return file.Close()
	}))
	return files
}

func (files savedFiles) write(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, f := range files {
		f.writeTo(t, filepath.Join(dir, name))
	}
	return dir
}

func (f savedFile) writeTo(t *testing.T, path string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, errors.Join(os.WriteFile(path, f.data, 0o600), os.Truncate(path, f.size)))
}

// with returns a copy in which one file is another, or is deleted if that is nil.
func (files savedFiles) with(name string, f *savedFile) savedFiles {
	files = maps.Clone(files)
	delete(files, name)
	if f != nil {
		files[name] = *f
	}
	return files
}

// named returns the names that have an extension, oldest first.
func (files savedFiles) named(extension string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return path.Ext(name) != extension })
}

// flipIn damages the first copy of some text in a store that may be open, in the files with an extension. It returns which that was.
func flipIn(t *testing.T, dir, extension, text string) string {
	t.Helper()
	files := filesOf(t, dir)
	for _, name := range files.named(extension) {
		if at := bytes.Index(files[name].data, []byte(text)); at >= 0 {
			file := must(os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0))(t)
			must(file.WriteAt([]byte{text[0] ^ 1}, int64(at)))(t)
			check(t, file.Close())
			return name
		}
	}
	t.Fatalf("no %s file has %q", extension, text)
	return ""
}

// killedStore is what a kill would leave of a store with a table, two value logs, two write-ahead logs and two segments.
type killedStore struct {
	files savedFiles
	// lines lists what it holds, and ever also what it once held.
	lines, ever []string
	// savedBytes is how much of the first segment a checkpoint has made needless.
	savedBytes int
}

// putOneOfEachKind also deletes a message, if it is given one.
func (o *opened) putOneOfEachKind(t *testing.T, name string, old ...xmitq.Ref) (small xmitq.Ref) {
	t.Helper()
	table.Save(o.Store, name, "value")
	table.Save(o.Store, name+" long", strings.Repeat("v", unpackedBytes))
	o.SaveProgress(o.NextID(), xmitq.Progress{Epoch: 1 << 63, Settled: xmitq.Position{Epoch: 7, Number: 3}})
	dead := o.put(nil)
	dead.Flags |= xmitq.DeadLetter
	o.SaveNote(dead, []byte("why"))
	o.SaveMessage(5, dead, xmitq.Position{})
	check(t, o.Wait())
	for _, ref := range old {
		o.DeleteMessage(ref)
	}
	o.put(fmt.Appendf(nil, "%*s", unpackedBytes, name))
	small = o.put([]byte("a small body, " + name))
	check(t, o.Wait())
	return small
}

var sharedKilledStore struct {
	sync.Mutex
	killedStore
}

// killed returns a store that all tests share, and none may change.
func killed(t *testing.T) killedStore {
	t.Helper()
	sharedKilledStore.Lock()
	defer sharedKilledStore.Unlock()
	if sharedKilledStore.files == nil {
		sharedKilledStore.killedStore = newKilledStore(t)
	}
	return sharedKilledStore.killedStore
}

func newKilledStore(t *testing.T) killedStore {
	t.Helper()
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	first := o.putOneOfEachKind(t, "in a table")
	o = o.reopenCompacted(t)
	o.putOneOfEachKind(t, "in a write-ahead log")
	check(t, o.checkpoint())
	files := filesOf(t, o.local.dir)
	o.crash()

	// A start begins the next write-ahead log. Leave out that it flushes the last.
	o = must(openWith(files.write(t), byHand, nil))(t)
	defer o.crash()
	o.put([]byte("in the next write-ahead log"))
	check(t, o.checkpoint())
	segment := files.named(".log")[0]
	savedBytes := len(filesOf(t, o.local.dir)[segment].data)

	ever := o.list(t).lines
	o.putOneOfEachKind(t, "in a segment", first)
	filler := o.put(make([]byte, wal.SegmentBytes))
	check(t, o.Wait())
	ever = append(ever, o.list(t).lines...)
	o.putOneOfEachKind(t, "in the next segment", filler)
	later := filesOf(t, o.local.dir)
	aheadLogs := later.named(string(badgerfile.AheadLog))
	for _, name := range append(later.named(".log"), logMark, durable.HighWaterFile, aheadLogs[len(aheadLogs)-1]) {
		files[name] = later[name]
	}
	for extension, want := range map[string]int{".sst": 1, ".vlog": 2, ".mem": 2, ".log": 2} {
		if got := files.named(extension); len(got) != want {
			t.Fatalf("the store has %v, and should have %d of that kind", got, want)
		}
	}
	lines := o.list(t).lines
	return killedStore{files, lines, append(ever, lines...), savedBytes}
}

func (o *opened) reopen(t *testing.T, l limits) *opened {
	t.Helper()
	check(t, o.close())
	return must(openWith(o.local.dir, l, nil))(t)
}

// reopenCompacted leaves all that a new store has been given in one table, which Badger will leave alone.
func (o *opened) reopenCompacted(t *testing.T) *opened {
	t.Helper()
	o = o.reopen(t, byHand)
	o.eventually(t, "the first table has been compacted", func() bool {
		tables := must(badgerfile.Table.List(o.local.dir))(t)
		return len(tables) == 1 && tables[0].ID > 1
	})
	return o
}

func (o *opened) list(t *testing.T) *listing {
	t.Helper()
	s := must(o.local.Snapshot())(t)
	defer s.Close()
	return list(t, s)
}

// damage joins the causes of all that is lost.
func (l *listing) damage() (err error) {
	for _, loss := range l.lost {
		err = errors.Join(err, stopAtLoss(loss))
	}
	return err
}

// openAndList opens a store and reads all of it.
func openAndList(t *testing.T, dir string) ([]string, error) {
	t.Helper()
	o, err := openWith(dir, byHand, nil)
	if err != nil {
		return nil, err
	}
	defer o.crash()
	l := o.list(t)
	return l.lines, l.damage()
}

// examineAndList returns what can be read of a store, and all that is said against it.
func examineAndList(t *testing.T, dir string) (lines []string, damage error) {
	t.Helper()
	s, err := Examine(dir, func(found error) { damage = errors.Join(damage, found) })
	if err != nil {
		return nil, err
	}
	defer s.Close()
	l := list(t, s)
	return l.lines, errors.Join(damage, l.damage())
}

// harm is one way to damage a file. Without a file it deletes it.
type harm struct {
	name, what string
	file       *savedFile
	// harmless says that no data was in those bytes.
	harmless bool
}

// isNamedIn reports whether an error says which file it was. Nothing records the names of the newest logs.
func (h harm) isNamedIn(err error) bool {
	if extension := path.Ext(h.name); h.file == nil && (extension == ".log" || extension == string(badgerfile.AheadLog)) {
		return strings.Contains(fmt.Sprint(err), extension)
	}
	return strings.Contains(fmt.Sprint(err), h.name)
}

// harms has, for each file, its deletion, and a flip and a cut near each end and at some places between.
func (k killedStore) harms() (harms []harm) {
	for _, name := range slices.Sorted(maps.Keys(k.files)) {
		f, kind := k.files[name], badgerfile.Kind(path.Ext(name))
		holdsNothing := name == badgerfile.DiscardFile || name == "KEYREGISTRY"
		harms = append(harms, harm{name, "deleted", nil, holdsNothing || name == formatFile})
		n, samples := len(f.data), 2
		if *long {
			samples = 300
		}
		random := rand.New(rand.NewPCG(1, uint64(n)))
		places := []int{0, 7, 10, badgerfile.LogHeaderBytes, badgerfile.LogHeaderBytes + 3, n - 9, n - 4, n - 1}
		for range samples {
			places = append(places, random.IntN(max(n, 1)))
		}
		slices.Sort(places)
		for _, at := range slices.Compact(places) {
			if at < 0 || at >= n {
				continue
			}
			unused := (kind == badgerfile.AheadLog || kind == badgerfile.ValueLog) && at >= 8 && at < badgerfile.LogHeaderBytes
			needless := name == k.files.named(".log")[0] && at < k.savedBytes
			flipped := f.flipped(at, 1<<random.IntN(8))
			harms = append(harms,
				harm{name, fmt.Sprint("flipped at ", at), &flipped, holdsNothing || unused || needless},
				harm{name, fmt.Sprint("cut to ", at), &savedFile{f.data[:at], int64(at)}, holdsNothing})
		}
	}
	return harms
}
