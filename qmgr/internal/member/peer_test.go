package member

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"reflect"
	"testing"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
)

// pinnedNews has every field of version 1 of the protocol. A field may be added to it, and none renamed or dropped.
func pinnedNews(t testing.TB) []byte {
	text, err := os.ReadFile("testdata/news-1.json")
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestVersion1NewsIsEncodedAsItAlwaysWas(t *testing.T) {
	text := pinnedNews(t)
	news, err := Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	var sent []byte
	(&Peer{send: func(payload []byte) { sent = payload }}).sendNews(*news)
	var got, want any
	if json.Unmarshal(sent, &got) != nil || json.Unmarshal(text, &want) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("it is sent as %s", sent)
	}
}

type unwatched struct{}

func (unwatched) RecordsChanged(Changes)                           {}
func (unwatched) PeerDemandChanged(_, _ map[string]cluster.Demand) {}
func (unwatched) Challenged(cluster.QMID)                          {}

// Whatever a peer says, a line at a time, the directory keeps its own record and no two live members share a name.
func FuzzNews(f *testing.F) {
	var line bytes.Buffer
	if err := json.Compact(&line, pinnedNews(f)); err != nil {
		f.Fatal(err)
	}
	f.Add(line.Bytes())
	f.Add([]byte(`{"Changes":[{"Cluster":"C","Member":"B_1","Name":"B","Version":1,"Queues":[{"Name":"Q"}]},{"Cluster":"C","Member":"D_1","Name":"D","Version":1}]}
{"Changes":[{"Cluster":"C","Member":"B_1","Name":"B","Version":1,"Removed":true,"Successor":"B_2"}]}
{"Changes":[{"Cluster":"C","Member":"A_1","Name":"A","Joined":9000000000000000,"Version":2}],"Summary":{"Clusters":["C"],"Ask":true}}`))

	lock, log := &pace.Mutex{}, slog.New(slog.DiscardHandler)
	s, err := local.OpenStore(f.TempDir(), lock, log)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = s.Close() })
	lock.Lock()
	objects, err := catalog.Load("QM", s)
	lock.Unlock()
	if err != nil {
		f.Fatal(err)
	}
	objects.Manager.Repositories = []string{"C"}
	// No input is to see what another stored.
	s.Fail(store.ErrClosed)

	f.Fuzz(func(t *testing.T, lines []byte) {
		lock.Lock()
		defer lock.Unlock()
		d, err := Load("A", "A_1", s, objects, func() *auth.Policy { return auth.NewPolicy(objects, nil) }, unwatched{}, log)
		if err != nil {
			t.Fatal(err)
		}
		d.Publish(map[string][]cluster.Receiver{"C": {{Name: "TO.A", Weight: 50}}})
		p := d.Connect("B", "B_1", func([]byte) {})
		for payload := range bytes.Lines(lines) {
			if news, err := Decode(payload); err != nil || p.Receive(news) != nil {
				break
			}
		}
		named := map[string]cluster.QMID{}
		for r := range d.Live() {
			if other, taken := named[r.Name]; taken && other != r.Member || !PlainName(string(r.Member)) {
				t.Fatalf("%q is a member named %s, as is %q", r.Member, r.Name, other)
			}
			named[r.Name] = r.Member
		}
		if named["A"] != "A_1" {
			t.Fatal("its own record has gone")
		}
	})
}
