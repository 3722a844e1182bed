package replica_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// folders is a group whose instances keep real stores.
type folders struct {
	*group
	root string
}

func (f folders) start(name string) {
	dir := filepath.Join(f.root, name)
	f.check(os.MkdirAll(dir, 0o700))
	f.startWith(name, func(c *replica.Config) { c.Disk, c.Dir = nil, dir })
}

// change rewrites the last of an instance's files that match a pattern.
func (f folders) change(name, pattern string, edit func([]byte) []byte) {
	f.Helper()
	files, _ := filepath.Glob(filepath.Join(f.root, name, pattern)) // the pattern is well formed
	if len(files) == 0 {
		f.Fatalf("nothing matches %s", pattern)
	}
	file := files[len(files)-1]
	content, err := os.ReadFile(file)
	f.check(err)
	f.check(os.WriteFile(file, edit(content), 0o600))
}

// expectWholeAt has an instance lead once all are in sync, and reads every confirmed message there.
func (f folders) expectWholeAt(name string) {
	f.Helper()
	f.eventually("all to be in sync", f.allAreInSync)
	if active := f.active(); active.name != name {
		_, err := active.node.Handover(f.Context(), name)
		f.check(err)
	}
	engine, refs := f.active().serving().Engine(), map[uint64]xmitq.Ref{}
	f.check(engine.Messages(func(m store.Message) error {
		refs[m.Ref.ID] = m.Ref
		return nil
	}))
	for _, id := range f.confirmed {
		if body, err := engine.Body(refs[id], func(uint64, []byte) {}); err != nil || string(body) != fmt.Sprint("message ", id) {
			f.Fatalf("%s has %q for message %d: %v", name, body, id, err)
		}
	}
}

func TestAMinoritysDamagedFilesLoseNothing(t *testing.T) {
	flipAt := func(text string) func([]byte) []byte {
		return func(content []byte) []byte {
			content[bytes.Index(content, []byte(text))] ^= 1
			return content
		}
	}
	halve := func(content []byte) []byte { return content[:len(content)/2] }
	inGroup(t, "abc", func(g *group) {
		f := folders{g, g.TempDir()}
		g.each("abc", f.start)
		g.put(5)
		for _, damage := range []struct {
			name, pattern string
			edit          func([]byte) []byte
		}{
			{"b", "store/*.sst", halve},
			{"c", "store/INSTANCE", flipAt("Term")},
		} {
			f.expectWholeAt(damage.name)
			g.stop(damage.name)
			f.change(damage.name, damage.pattern, damage.edit)
			f.start(damage.name)
			g.put(5)
			f.expectWholeAt(damage.name)
		}

		// A checkpoint has this entry, so its damage shows only when a leads, and reads it for c. The two must do without b.
		f.expectWholeAt("a")
		g.stop("c")
		g.put(5)
		g.each("ba", g.stop)
		f.change("a", "store/log/*.log", flipAt(fmt.Sprint("message ", g.confirmed[len(g.confirmed)-3])))
		g.each("ac", f.start)
		g.put(5)
		f.start("b")
		g.each("ac", f.expectWholeAt)
	})
}
