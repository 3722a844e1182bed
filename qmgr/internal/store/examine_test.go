package store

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

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

// examine returns what can be read of a store, and all that is said against it.
func examine(t *testing.T, dir string) (lines []string, damage error) {
	t.Helper()
	s, err := Examine(dir, func(found error) { damage = errors.Join(damage, found) })
	if err != nil {
		return nil, err
	}
	l := list(t, s)
	for _, loss := range l.lost {
		damage = errors.Join(damage, fmt.Errorf("%s: %w", loss.What, loss.Cause))
	}
	return l.lines, damage
}

func TestExamineNamesTheDamagedFileAndReadsTheRest(t *testing.T) {
	sound, want := killed(t)
	dir := sound.write(t)
	if got, damage := examine(t, dir); damage != nil || !slices.Equal(got, want) || !reflect.DeepEqual(imageOf(t, dir), sound) {
		t.Fatalf("a kill alone left %d things of %d, or the files changed: %v", len(got), len(want), damage)
	}
	for name, f := range sound {
		for i, h := range harmsTo(name, f) {
			// Going past damage means reading all of each sparse log, which is slow.
			if i%5 != 0 && !*long {
				continue
			}
			files, kind := maps.Clone(sound), fileKind(filepath.Ext(name))
			delete(files, name)
			if h.file != nil {
				files[name] = *h.file
			}
			got, damage := examine(t, files.write(t))
			named := strings.Contains(fmt.Sprint(damage), name) || h.file == nil && strings.Contains(fmt.Sprint(damage), string(kind))
			switch {
			case !h.harmless && !named:
				t.Errorf("%s %s: the report is %v", name, h.what, damage)
			case slices.ContainsFunc(got, func(line string) bool { return !slices.Contains(want, line) }):
				t.Errorf("%s %s: damaged bytes were read", name, h.what)
			case (kind == "" || h.harmless) && !errors.Is(damage, errNewer) && len(got) != len(want):
				t.Errorf("%s %s: only %d things of %d were read", name, h.what, len(got), len(want))
			}
		}
	}
}

func TestAFlippedBitCostsOnlyItsOwnValue(t *testing.T) {
	for _, kind := range []fileKind{aheadLog, tableFile, valueLog} {
		o := must(open(t.TempDir()))(t)
		width := map[bool]int{false: 1000, true: smallBytes}[kind == valueLog]
		var refs []xmitq.Ref
		for i := range 20 {
			refs = append(refs, o.put(xmitq.Persistent, fmt.Appendf(nil, "%-*s", width, fmt.Sprintf("body %d.", i))))
			check(t, o.Wait())
		}
		files := imageOf(t, o.local.dir)
		check(t, o.close())
		dir := o.local.dir
		if kind == aheadLog {
			dir = files.write(t)
		}
		path := must(kind.list(dir))(t)[0].path
		flipIn(t, path, "body 7.")
		got, damage := examine(t, dir)
		if lost := fmt.Sprintf("message %d ", refs[7].ID); len(got) != 19 || !strings.Contains(fmt.Sprint(damage), lost) {
			t.Errorf("%s: %d messages of 20 were read, and the report is %v", kind, len(got), damage)
		}
		if kind == tableFile {
			check(t, os.Truncate(path, must(os.Stat(path))(t).Size()-20))
			if got, _ := examine(t, dir); len(got) != 19 {
				t.Errorf("%d messages were read from a table with no index", len(got))
			}
		}
	}
}

func TestExamineFinishesALargeUnitAsAStartWould(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	o.local.Intercept(func(transact func() error) error {
		if _, err := o.local.read([]byte{journalPrefix}); err == nil {
			return errors.New("crash")
		}
		return transact()
	})
	const table Table[int] = "test"
	const count = transactionCost/entryCost + 1
	for i := range count {
		table.Save(o.Store, fmt.Sprint(i), i)
	}
	if o.close() == nil {
		t.Fatal("the unit needed no journal")
	}
	if got, damage := examine(t, o.local.dir); len(got) != count || damage != nil {
		t.Errorf("%d records of %d were read: %v", len(got), count, damage)
	}
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	files, _ := killed(t)
	text := fmt.Appendf(nil, formatLine+"and what else it may say\n", formatVersion+1)
	files[formatFile], files["00099.mem"] = savedFile{text, int64(len(text))}, savedFile{}
	dir := files.write(t)
	before := imageOf(t, dir)
	_, errOpen := open(dir)
	_, errExamine := examine(t, dir)
	if !errors.Is(errOpen, errNewer) || !errors.Is(errExamine, errNewer) || !reflect.DeepEqual(imageOf(t, dir), before) {
		t.Errorf("the files changed, or the errors are %v and %v", errOpen, errExamine)
	}
}

// values is a source whose every value has passed its checksum.
type values map[string][]byte

func (v values) keys(prefix byte, visit func([]byte) error) (err error) {
	for key := range v {
		if key[0] == prefix {
			err = errors.Join(err, visit([]byte(key)))
		}
	}
	return err
}

func (v values) value(key []byte) ([]byte, error) {
	if data, ok := v[string(key)]; ok {
		return data, nil
	}
	return nil, badger.ErrKeyNotFound
}

func (values) release() {}

// Any bytes in any kind of value are read, or are reported as damage.
func FuzzRecords(f *testing.F) {
	ref := xmitq.Ref{ID: 3, Order: xmitq.NewOrder(4, 3), Size: 4, Priority: 4, Flags: xmitq.Persistent | xmitq.DeadLetter}
	f.Add(appendPage(nil, []placed{{Message: Message{Place: 1, Ref: ref}, pack: 3, offset: 2, packBytes: 8}}))
	f.Add(packNumbers(overflowRecord, 3, 7))
	f.Add([]byte("\x02rx\x03\x0042\x02ry\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		l := list(t, &keyContents{source: values{
			string(pageKey(0)): data, "rname": data, string(idKey(progressPrefix, 1)): data,
			string(idKey(bodyPrefix, 3)): []byte("the pack"), string(idKey(bodyPrefix, 3|noteBit)): []byte("why"),
		}})
		for _, loss := range l.lost {
			if !errors.Is(loss.Cause, ErrDamaged) {
				t.Fatalf("%s: %v is not called damage", loss.What, loss.Cause)
			}
		}
		if records, err := appendRecords(nil, pageKey(0), data); err == nil {
			again, err := appendRecords(nil, pageKey(0), appendPage(nil, records))
			if err != nil || !slices.Equal(again, records) || slices.ContainsFunc(records, func(p placed) bool { return p.Ref.Order.Band() > 9 }) {
				t.Fatalf("%+v is written back as %+v: %v", records, again, err)
			}
		}
		_, writes, _ := readJournal(packNumbers(1), func(uint64) ([]byte, error) { return data, nil })
		if slices.ContainsFunc(writes, func(w write) bool { return !wellFormedKey(w.key) }) {
			t.Fatalf("a journal has the writes %q", writes)
		}
		// A log's entry and a table's block are read from damaged files.
		wholeEntry(data)
		if b, ok := blockEnding(data); ok {
			b.entries(b.begin(), func(fileEntry) {})
		}
	})
}
