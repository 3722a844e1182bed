package store

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/siding-mq/siding/xmitq"
)

// reclaimNow frees all that can be freed.
func (o *opened) reclaimNow(t *testing.T) {
	t.Helper()
	must(o.reclaim(t.Context(), effort{share: 1 << 30}))(t)
}

func TestReclaimingFreesTheValueLogAndBringsNothingBack(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	body := bytes.Repeat([]byte("x"), 64<<10)
	reclaim := func() {
		check(t, o.Wait())
		o.reclaimNow(t)
	}
	var refs []xmitq.Ref
	for range 100 {
		refs = append(refs, o.put(xmitq.Persistent, body))
	}
	first := must(filepath.Glob(filepath.Join(o.dir, "*.vlog")))(t)[0]
	// Each start begins a new log file, and only an old one can be collected.
	o = o.reopen(t)
	for _, ref := range refs[:70] {
		o.DeleteMessage(ref)
	}
	reclaim()
	if left := must(filepath.Glob(first))(t); len(left) > 0 {
		t.Errorf("%s is still there, though most of it was deleted", first)
	}
	for _, ref := range refs[70:99] {
		o.DeleteMessage(ref)
	}
	o = o.reopen(t)
	reclaim()
	check(t, o.db.Flatten(1))
	o = o.reopen(t)
	defer func() { check(t, o.close()) }()
	if len(o.messages) != 1 || !bytes.Equal(must(o.Body(refs[99]))(t), body) {
		t.Errorf("%d messages are stored, want the last one, whole", len(o.messages))
	}
}
