package maint

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// groupRecords returns the lineage that a folder's store has, and whether it lists instances.
func groupRecords(t *testing.T, f Folder) (lineage replica.Lineage, listed bool) {
	var backup bytes.Buffer
	check(t, BackupStopped(&backup, f))
	for _, frame := range frames(t, backup.Bytes()) {
		if frameKind(frame[0]) != frameRecord {
			continue
		}
		name, value, _ := decodeNamed(frame[1:])
		listed = listed || name == "membership "
		if name == "lineage " {
			check(t, json.Unmarshal(value, &lineage))
		}
	}
	return lineage, listed
}

func TestACopyOfAReplicatedStoreSucceedsItsGroup(t *testing.T) {
	record := func(name, value string) []byte {
		return slices.Concat([]byte{byte(frameRecord)}, encodeName(name), []byte(value))
	}
	restore := func(all [][]byte) Folder {
		f := newFolder(t)
		_, err := Restore(bytes.NewReader(joinFrames(t, all)), f, quietly)
		check(t, err)
		return f
	}
	sample := frames(t, sampleBackup(t))
	if lineage, _ := groupRecords(t, restore(sample)); lineage != nil {
		t.Errorf("a store that was never replicated has the lineage %v", lineage)
	}

	at := slices.IndexFunc(sample, func(frame []byte) bool { return frameKind(frame[0]) == frameRecord })
	restored := restore(slices.Insert(slices.Clone(sample), at, record("membership ", "{}"), record("lineage ", "[8,7]")))
	first, listed := groupRecords(t, restored)
	if listed || len(first) != 3 || !first.Supersedes(8) || !first.Supersedes(7) {
		t.Errorf("a restore has the lineage %v; lists instances: %v", first, listed)
	}

	salvaged := newFolder(t)
	_, err := Salvage(restored, salvaged, func(string) {}, quietly)
	check(t, err)
	if second, _ := groupRecords(t, salvaged); len(second) != 4 || !slices.Equal(second[1:], first) {
		t.Errorf("the salvage of %v has the lineage %v", first, second)
	}

	if verify(joinFrames(t, slices.Insert(sample, at, record("lineage ", "{}")))) == nil {
		t.Error("a malformed lineage was taken")
	}
}
