package store

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/siding-mq/siding/xmitq"
)

var long = flag.Bool("long", false, "damage each file in far more places, and run heavy traffic")

// savedFile is a file without the zeros at its end.
type savedFile struct {
	data []byte
	size int64
}

// image is a store's folder. That of an open store is what a kill would leave.
type image map[string]savedFile

func imageOf(t *testing.T, dir string) image {
	t.Helper()
	files := image{}
	for _, entry := range must(os.ReadDir(dir))(t) {
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) || entry.Name() == ballastFile {
			continue
		}
		check(t, err)
		data := must(io.ReadAll(io.LimitReader(file, 4<<20)))(t)
		files[entry.Name()] = savedFile{bytes.TrimRight(data, "\x00"), must(file.Stat())(t).Size()}
		check(t, file.Close())
	}
	return files
}

func (files image) write(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, f := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), f.data, 0o600))
		check(t, os.Truncate(filepath.Join(dir, name), f.size))
	}
	return dir
}

// killed returns what a kill would leave of a store with two value logs, a table
// and two write-ahead logs, and a list of what it holds. All its values are alive.
func killed(t *testing.T) (image, []string) {
	t.Helper()
	o := must(open(t.TempDir()))(t)
	o.fill(t, 2)
	o = o.reopen(t)
	more := func() {
		for _, size := range []int{100, smallBytes, 200} {
			o.put(xmitq.Persistent, bytes.Repeat([]byte("x"), size))
			check(t, o.Wait())
		}
	}
	more()
	check(t, o.local.flush(t.Context()))
	more()
	files := imageOf(t, o.local.dir)
	check(t, o.close())

	// A start begins the next write-ahead log. Leave out that it flushes the last.
	o = must(open(files.write(t)))(t)
	for range 3 {
		o.put(xmitq.Persistent, []byte("latest"))
		check(t, o.Wait())
	}
	later, newest := imageOf(t, o.local.dir), filepath.Base(must(o.local.newest(aheadLog))(t).path)
	files[newest], files[highWaterFile] = later[newest], later[highWaterFile]
	want := o.list(t).lines
	check(t, o.close())
	return files, want
}

// contents opens a store and reads all of it.
func contents(t *testing.T, dir string) ([]string, error) {
	t.Helper()
	o, err := open(dir)
	if err != nil {
		return nil, err
	}
	l := o.list(t)
	for _, loss := range l.lost {
		err = errors.Join(err, loss.Cause)
	}
	return l.lines, errors.Join(err, o.close())
}

// harm is one way to damage a file. Without a file it deletes it.
type harm struct {
	what string
	file *savedFile
	// harmless says that no data was in those bytes.
	harmless bool
}

func harmsTo(name string, f savedFile) []harm {
	kind := fileKind(filepath.Ext(name))
	holdsNothing := name == discardFile || name == "KEYREGISTRY"
	harms := []harm{{"deleted", nil, holdsNothing || name == formatFile}}
	n, samples := len(f.data), 6
	if *long {
		samples = 600
	}
	random := rand.New(rand.NewPCG(1, uint64(n)))
	places := []int{0, 7, 10, logHeaderBytes, logHeaderBytes + 3, n - 9, n - 4, n - 1}
	for range samples {
		places = append(places, random.IntN(max(n, 1)))
	}
	slices.Sort(places)
	for _, at := range slices.Compact(places) {
		if at < 0 || at >= n {
			continue
		}
		flipped := bytes.Clone(f.data)
		flipped[at] ^= 1 << random.IntN(8)
		unused := (kind == aheadLog || kind == valueLog) && at >= 8 && at < logHeaderBytes
		harms = append(harms,
			harm{fmt.Sprint("flipped at ", at), &savedFile{flipped, f.size}, holdsNothing || unused},
			harm{fmt.Sprint("cut to ", at), &savedFile{f.data[:at], int64(at)}, holdsNothing})
	}
	return harms
}

func TestDamageToAnyFileIsReportedByItsName(t *testing.T) {
	sound, want := killed(t)
	if got := must(contents(t, sound.write(t)))(t); !slices.Equal(got, want) {
		t.Fatalf("a kill alone left %d things of %d", len(got), len(want))
	}
	kinds, tried := map[fileKind]int{}, 0
	for name, f := range sound {
		kinds[fileKind(filepath.Ext(name))]++
		for _, h := range harmsTo(name, f) {
			tried++
			t.Run(name+" "+h.what, func(t *testing.T) {
				files, name := maps.Clone(sound), name
				delete(files, name)
				if h.file != nil {
					files[name] = *h.file
				}
				got, err := contents(t, files.write(t))
				if h.file == nil && strings.HasSuffix(name, string(aheadLog)) {
					name = string(aheadLog) // nothing records the number of the newest
				}
				switch {
				case err == nil && !h.harmless:
					t.Errorf("it was passed over, leaving %d things of %d", len(got), len(want))
				case err == nil && !slices.Equal(got, want):
					t.Error("the contents changed")
				case err != nil && !strings.Contains(err.Error(), name):
					t.Errorf("the report does not name it: %v", err)
				case slices.ContainsFunc(got, func(line string) bool { return !slices.Contains(want, line) }):
					t.Error("damaged bytes were served")
				}
			})
		}
	}
	if kinds[aheadLog] != 2 || kinds[valueLog] != 2 || kinds[tableFile] == 0 {
		t.Errorf("the store had only these kinds of file: %v", kinds)
	}
	t.Logf("%d damaged stores", tried)
}

func TestARefusedStoreIsLeftAsItWas(t *testing.T) {
	sound, want := killed(t)
	for _, name := range []string{"00002.mem", "000002.vlog", "MANIFEST"} {
		files, f := maps.Clone(sound), sound[name]
		flipped := bytes.Clone(f.data)
		flipped[len(flipped)/2] ^= 1
		files[name] = savedFile{flipped, f.size}
		dir := files.write(t)
		if _, err := open(dir); !errors.Is(err, ErrDamaged) {
			t.Fatalf("with %s damaged, open gave %v", name, err)
		}
		files = imageOf(t, dir)
		files[name].data[len(flipped)/2] ^= 1
		if got := must(contents(t, files.write(t)))(t); !slices.Equal(got, want) {
			t.Errorf("with %s mended, the store has %d things of %d", name, len(got), len(want))
		}
	}
}

func TestWhatAKillLeavesDoesNotStopAStart(t *testing.T) {
	sound, want := killed(t)
	with := func(name string, more string) savedFile {
		f := trimmed(t, sound, name)
		return savedFile{slices.Concat(f.data, make([]byte, int(f.size)-len(f.data)), []byte(more)), sound[name].size}
	}
	for what, left := range map[string]image{
		"empty files":        {"00099.mem": {}, "000099.vlog": {}, "000099.sst": {}, discardFile: {}},
		"logs just made":     {"00099.mem": {size: 2 * memTableBytes}, "000003.vlog": {size: 256 << 20}, "000002.vlog": trimmed(t, sound, "000002.vlog")},
		"half a table":       {"000099.sst": {[]byte("half"), 4096}},
		"half a commit":      {"00003.mem": with("00003.mem", "\x40\x00\x09\x70half")},
		"half a large value": {"000002.vlog": with("000002.vlog", "\x00\x00\x11\x80\x80\x02\x00half")},
		"a mark that lags":   {highWaterFile: {seal([]byte(highWaterFile), make([]byte, 8)), 12}},
	} {
		files := maps.Clone(sound)
		maps.Copy(files, left)
		if got, err := contents(t, files.write(t)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: found %d things of %d: %v", what, len(got), len(want), err)
		}
	}
}

// trimmed returns a log as it is once it has been ended.
func trimmed(t *testing.T, files image, name string) savedFile {
	t.Helper()
	end, _, err := walkLog(filepath.Join(files.write(t), name), func(fileEntry) error { return nil })
	check(t, err)
	return savedFile{files[name].data, end}
}

// flipIn damages the first copy of some text in a file that may be in use.
func flipIn(t *testing.T, path, text string) {
	t.Helper()
	at := bytes.Index(must(os.ReadFile(path))(t), []byte(text))
	file := must(os.OpenFile(path, os.O_WRONLY, 0))(t)
	must(file.WriteAt([]byte{text[0] ^ 1}, int64(at)))(t)
	check(t, file.Close())
}

func TestDamageToATableInUseIsNotServed(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	ref := o.put(xmitq.Persistent, []byte("a small body"))
	o = o.reopen(t)
	check(t, o.local.flush(t.Context()))
	table := tableFile.name(uint32(o.local.db.Tables()[0].ID))
	flipIn(t, filepath.Join(o.local.dir, table), "small body")
	_, err := o.Body(ref)
	if !errors.Is(err, ErrDamaged) {
		t.Errorf("reading it gave %v", err)
	}
	o.Fail(err)
	// A compaction may have copied it to another table by then.
	report := fmt.Sprint(o.close())
	if !slices.ContainsFunc(must(tableFile.list(o.local.dir))(t), func(f numberedFile) bool { return strings.Contains(report, f.path) }) {
		t.Errorf("the store stopped with %s, which names no table", report)
	}
}

func TestTheCollectorDoesNotTakeDamageForTheEndOfALog(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	gone := o.put(xmitq.Persistent, bytes.Repeat([]byte("gone"), 1<<20))
	check(t, o.Wait())
	kept := o.put(xmitq.Persistent, make([]byte, smallBytes))
	o = o.reopen(t)
	defer func() { _ = o.close() }() // the housekeeper may have found it too
	flipIn(t, filepath.Join(o.local.dir, "000001.vlog"), "gone")
	o.DeleteMessage(gone)
	check(t, o.Wait())
	if _, err := o.local.reclaim(t.Context(), whenShort); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "000001.vlog") {
		t.Errorf("reclaiming gave %v", err)
	}
	o.bodies.forget(kept.ID)
	must(o.Body(kept))(t)
}

func TestACommitFailsIfItsValueLogCannotBeSynced(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	o.local.Intercept(func(transact func() error) error {
		o.local.db.Opts().Logger.Errorf("Error while curlf sync: %v\n", errors.New("input/output error"))
		return transact()
	})
	o.put(xmitq.Persistent, make([]byte, smallBytes))
	if o.Wait() == nil || o.close() == nil {
		t.Error("it was confirmed")
	}
}

func TestATableThatCannotBeWrittenDoesNotHangClose(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	o.put(xmitq.Persistent, nil)
	check(t, o.Wait())
	// Badger tries the next name each second, and closes at last.
	check(t, os.Mkdir(filepath.Join(o.local.dir, tableFile.name(1)), 0o700))
	if err := o.close(); err == nil || !strings.Contains(err.Error(), tableFile.name(1)) {
		t.Errorf("Close gave %v", err)
	}
	check(t, o.local.db.Close()) // which waits for the first call
}
