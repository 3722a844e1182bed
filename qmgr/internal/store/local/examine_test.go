package local

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestExamineNamesTheDamagedFileAndReadsTheRest(t *testing.T) {
	t.Parallel()
	k := killed(t)
	dir := k.files.write(t)
	if got, damage := examineAndList(t, dir); damage != nil || !slices.Equal(got, k.lines) || !reflect.DeepEqual(filesOf(t, dir), k.files) {
		t.Fatalf("a kill alone left %d things of %d, or the files changed: %v", len(got), len(k.lines), damage)
	}
	for i, h := range k.harms() {
		// Going past damage means reading all of each sparse log, which is slow.
		if i%9 != 0 && !*long {
			continue
		}
		t.Run(h.name+" "+h.what, func(t *testing.T) {
			got, damage := examineAndList(t, k.files.with(h.name, h.file).write(t))
			// A message is back if the commit that deleted it is lost. A salvage marks each as one that may have been delivered.
			switch {
			case !h.harmless && !h.isNamedIn(damage):
				t.Errorf("the report is %v", damage)
			case len(notAmong(got, k.ever)) > 0:
				t.Errorf("damaged bytes were read: %v", notAmong(got, k.ever))
			case (path.Ext(h.name) == "" || h.harmless) && !errors.Is(damage, errNewer) && !slices.Equal(got, k.lines):
				t.Errorf("%d things were read, of %d", len(got), len(k.lines))
			}
		})
	}
}

func TestAFlippedBitCostsOnlyItsOwnMessage(t *testing.T) {
	t.Parallel()
	for _, place := range []struct {
		extension string
		size      int
	}{{".log", 100}, {".mem", 100}, {".sst", 100}, {".vlog", 1000}, {".vlog", unpackedBytes}} {
		// They share one entry of the log and, unless they are too long, one pack.
		o := must(openWith(t.TempDir(), byHand, nil))(t)
		var ids []uint64
		for i := range 20 {
			ids = append(ids, o.put(fmt.Appendf(nil, "%-*s", place.size, fmt.Sprintf("body %d.", i))).ID)
		}
		check(t, o.Wait())
		if place.extension != ".log" {
			check(t, o.checkpoint())
		}
		dir, want := o.local.dir, slices.Delete(o.list(t).lines, 7, 8)
		if place.extension == ".mem" {
			dir = filesOf(t, dir).write(t)
		}
		o.crash()
		name := flipIn(t, dir, place.extension, "body 7.")
		got, damage := examineAndList(t, dir)
		if report := fmt.Sprint(damage); !slices.Equal(got, want) || !strings.Contains(report, fmt.Sprintf("message %d ", ids[7])) || !strings.Contains(report, name) {
			t.Errorf("%v: %d messages of 20 were read, and the report is %v", place, len(got), damage)
		}
		if place.extension == ".sst" {
			check(t, os.Truncate(filepath.Join(dir, name), filesOf(t, dir)[name].size-20))
			if got, _ := examineAndList(t, dir); !slices.Equal(got, want) {
				t.Errorf("%d messages were read from a table with no index", len(got))
			}
		}
	}
}

func TestExamineReadsTheCommitsBehindOneThatIsDestroyed(t *testing.T) {
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	var ends []int
	for i := range 5 {
		o.put(fmt.Append(nil, "body ", i))
		check(t, o.Wait())
		files := filesOf(t, o.local.dir)
		ends = append(ends, len(files[files.named(".log")[0]].data))
	}
	files, want := filesOf(t, o.local.dir), slices.Delete(o.list(t).lines, 2, 3)
	o.crash()
	segment := files.named(".log")[0]
	clear(files[segment].data[ends[1]:ends[2]])
	if got, damage := examineAndList(t, files.write(t)); !slices.Equal(got, want) || !strings.Contains(fmt.Sprint(damage), segment) {
		t.Errorf("%d messages of 5 were read, and the report is %v", len(got), damage)
	}
}
