package maint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/xmitq"
)

// sampleDir has queue manager A, with parked messages, one in doubt and a dead letter.
const sampleDir = "../../testdata/formats/1"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func quietly(Tally, Tally) error { return nil }

func newFolder(t testing.TB) Folder {
	home := t.TempDir()
	return Folder{Name: "A", Dir: filepath.Join(home, "A"), KeyFile: filepath.Join(home, keyName)}
}

func sampleBackup(t testing.TB) []byte {
	data, err := os.ReadFile(filepath.Join(sampleDir, "backup"))
	check(t, err)
	return data
}

func open(t testing.TB, f Folder) *qmgr.QueueManager {
	t.Helper()
	m, err := qmgr.Open(qmgr.Config{Name: f.Name, Dir: f.Dir, KeyFile: f.KeyFile, Isolated: true})
	check(t, err)
	t.Cleanup(func() { check(t, m.Close()) })
	return m
}

// contents is a destination that keeps each thing as the step that would add it to a store.
type contents struct {
	nowhere
	things   []thing
	messages []store.Message
}

type thing struct {
	name string
	add  func(store.Visitor) error
}

func (c *contents) Record(name string, value []byte) error {
	c.things = append(c.things, thing{name, func(v store.Visitor) error { return v.Record(name, value) }})
	return nil
}

func (c *contents) Progress(lane uint64, p xmitq.Progress) error {
	c.things = append(c.things, thing{fmt.Sprint("progress ", lane), func(v store.Visitor) error { return v.Progress(lane, p) }})
	return nil
}

func (c *contents) Message(m store.Message, body, note []byte) error {
	c.messages = append(c.messages, m)
	c.things = append(c.things, thing{fmt.Sprint("message ", m.Ref.ID), func(v store.Visitor) error { return v.Message(m, body, note) }})
	return nil
}

func contentsOf(t testing.TB, backup []byte) (*contents, header) {
	t.Helper()
	r, err := newReader(bytes.NewReader(backup), "A", quietly)
	check(t, err)
	c := &contents{}
	check(t, r.copyTo(c))
	return c, r.header
}

// frames returns a backup's frames, each as its kind and then its payload, as this version would write them.
func frames(t testing.TB, backup []byte) (all [][]byte) {
	r, err := newFrameReader(bytes.NewReader(backup))
	check(t, err)
	for r.offset < len(backup) {
		kind, payload, err := r.next()
		check(t, err)
		if kind == frameMessage && r.version < firstSharingVersion {
			payload = slices.Insert(payload, binary.Size(messageHead{}), make([]byte, 8)...)
		}
		all = append(all, append([]byte{byte(kind)}, payload...))
	}
	return all
}

func joinFrames(t testing.TB, all [][]byte) []byte {
	var backup bytes.Buffer
	w := newFrameWriter(&backup)
	for _, frame := range all {
		if len(frame) > 0 {
			check(t, w.frame(frameKind(frame[0]), frame[1:]))
		}
	}
	check(t, w.out.Flush())
	return backup.Bytes()
}

func TestTheSampleStoreIsBackedUpAsItAlwaysWas(t *testing.T) {
	f := newFolder(t)
	check(t, os.CopyFS(f.Dir, os.DirFS(sampleDir)))
	var backup bytes.Buffer
	check(t, BackupStopped(&backup, f))
	// The header has the time.
	if got, want := frames(t, backup.Bytes())[1:], frames(t, sampleBackup(t))[1:]; !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("its %d frames differ from the sample's %d", len(got), len(want))
	}
}

func TestEveryFieldOfAMessageIsBackedUp(t *testing.T) {
	var m store.Message
	next := int64(0)
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		switch next = next%9 + 1; {
		case v.CanInt():
			v.SetInt(next)
		case v.CanUint():
			v.SetUint(uint64(next))
		default:
			for i := range v.NumField() {
				fill(v.Field(i))
			}
		}
	}
	fill(reflect.ValueOf(&m).Elem())
	m.Ref.Flags |= xmitq.Persistent
	// The group is read from the body again.
	body, err := message.Sample(nil, "g")
	check(t, err)
	m.Ref.Group, m.Ref.Size = message.GroupNumber("g"), uint32(len(body))
	got, _, note, ok := decodeMessage(slices.Concat(encodeMessage(m, []byte("why")), []byte("why"), body, make([]byte, m.Ref.OriginSize)), backupVersion, sharedBody{})
	if !ok || got != m || string(note) != "why" {
		t.Errorf("%+v came back as %+v", m, got)
	}
}

func TestARestoreChangesNothingButTheMarkOfPossibleDelivery(t *testing.T) {
	f := newFolder(t)
	_, err := Restore(bytes.NewReader(sampleBackup(t)), f, quietly)
	check(t, err)
	var again bytes.Buffer
	check(t, BackupStopped(&again, f))
	got, _ := contentsOf(t, again.Bytes())
	want, _ := contentsOf(t, sampleBackup(t))
	for i := range want.messages {
		want.messages[i].Ref.Flags |= xmitq.MaybeDelivered
	}
	if !slices.Equal(got.messages, want.messages) || len(got.things) != len(want.things) {
		t.Errorf("it has %d messages and %d things, of %d and %d, or they differ", len(got.messages), len(got.things), len(want.messages), len(want.things))
	}
}

// smallFrames has one frame of each kind.
func smallFrames() [][]byte {
	frame := func(kind frameKind, parts ...[]byte) []byte {
		return append([]byte{byte(kind)}, slices.Concat(parts...)...)
	}
	m := store.Message{Place: 2, Ref: xmitq.Ref{ID: 3, Flags: xmitq.Persistent | xmitq.DeadLetter}}
	return [][]byte{
		frame(frameHeader, []byte(`{"Name":"A","Messages":1,"Bytes":4,"LastID":9}`)),
		frame(frameFile, encodeName("tls/a.crt"), []byte("text")),
		frame(frameRecord, encodeName("identity "), []byte(`{"Name":"A"}`)),
		frame(frameRecord, encodeName("object QUEUE Q"), []byte(`{"Kind":"QLOCAL"}`)),
		frame(frameRecord, encodeName("queue Q"), []byte(`{"Place":2}`)),
		frame(frameProgress, encode(progressEntry{Lane: 4})),
		frame(frameMessage, encodeMessage(m, []byte("{}")), []byte("{}body")),
		frame(frameEnd),
	}
}

func verify(backup []byte) error {
	_, err := Verify(bytes.NewReader(backup), "A", quietly)
	return err
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	sound := joinFrames(t, smallFrames())
	check(t, verify(sound))
	for at := range sound {
		if err := verify(sound[:at]); !errors.Is(err, ErrCut) {
			t.Errorf("cut to %d bytes: %v", at, err)
		}
		changed := bytes.Clone(sound)
		changed[at] ^= 1 << (at % 8)
		if verify(changed) == nil {
			t.Errorf("a change at byte %d was not found", at)
		}
	}
}

func TestABackupThatIsWrongUnderSoundChecksumsIsRefused(t *testing.T) {
	for what, change := range map[string]func([][]byte) [][]byte{
		"a file elsewhere": func(f [][]byte) [][]byte {
			f[1] = append([]byte{byte(frameFile)}, encodeName("tls/../../x")...)
			return f
		},
		"no identity":     func(f [][]byte) [][]byte { return slices.Delete(f, 2, 3) },
		"no definition":   func(f [][]byte) [][]byte { return slices.Delete(f, 3, 4) },
		"no queue":        func(f [][]byte) [][]byte { return slices.Delete(f, 4, 5) },
		"a message less":  func(f [][]byte) [][]byte { return slices.Delete(f, 6, 7) },
		"a message twice": func(f [][]byte) [][]byte { return slices.Insert(f, 6, f[6]) },
		"a late record":   func(f [][]byte) [][]byte { return slices.Insert(f, 7, f[2]) },
	} {
		if err := verify(joinFrames(t, change(smallFrames()))); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", what, err)
		}
	}
}

// Mutations would seldom pass a checksum, so the input is also taken as frames and sealed.
func FuzzBackup(f *testing.F) {
	separator := []byte("\xfe\xfe")
	f.Add(bytes.Join(smallFrames(), separator))
	f.Add(joinFrames(f, smallFrames()))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = verify(data)
		backup := joinFrames(t, bytes.Split(data, separator))
		if verify(backup) != nil {
			return
		}
		c, head := contentsOf(t, backup)
		if uint64(len(c.messages)) != head.Messages || slices.ContainsFunc(c.messages, func(m store.Message) bool { return m.Ref.ID > head.LastID }) {
			t.Fatalf("took %+v under %+v", c.messages, head)
		}
		for _, frame := range frames(t, backup) {
			if name, _, _ := decodeNamed(frame[1:]); frameKind(frame[0]) == frameFile && (!filepath.IsLocal(name) || strings.Count(name, "/") > 1) {
				t.Fatalf("took the file %q", name)
			}
		}
	})
}

func TestASalvageStartsWhateverRecordsAreLost(t *testing.T) {
	sample, head := contentsOf(t, sampleBackup(t))
	for lost, want := range map[string]string{
		"identity": "Lost: the queue manager's identity",
		"object":   "Mended: queue Q is defined anew",
		"queue":    "Mended: 151 messages of an unknown queue or lane",
		"lane":     "Mended: 6 messages of an unknown queue or lane",
		"progress": "Mended: 1 messages in doubt on the lane to REMOTE by TO.B wait for RESOLVE CHANNEL",
	} {
		from, to := newFolder(t), newFolder(t)
		b, err := local.NewBuilder(from.storeDir(), head.LastID)
		check(t, err)
		for _, thing := range sample.things {
			if !strings.HasPrefix(thing.name, lost+" ") {
				check(t, thing.add(b))
			}
		}
		check(t, b.Close())
		var report strings.Builder
		_, err = Salvage(from, to, func(line string) { report.WriteString(line + "\n") }, quietly)
		check(t, err)
		var backup bytes.Buffer
		check(t, Backup(&backup, to, open(t, to)))
		if saved, _ := contentsOf(t, backup.Bytes()); len(saved.messages) != len(sample.messages) || !strings.Contains(report.String(), want) {
			t.Errorf("with no %s, %d messages of %d were saved, and the report is\n%s", lost, len(saved.messages), len(sample.messages), report.String())
		}
	}
}
