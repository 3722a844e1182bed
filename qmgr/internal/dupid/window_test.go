package dupid

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
)

// stored is a window on an engine that outlasts it. The test holds its lock.
type stored struct {
	*Window
	t      testing.TB
	mu     pace.Mutex
	engine store.Engine
	writer *store.Store
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openOn(t testing.TB, engine store.Engine, total int) *stored {
	s := &stored{t: t, engine: engine}
	must(t, s.load(total))
	t.Cleanup(s.close)
	return s
}

func (s *stored) load(total int) (err error) {
	s.writer = store.New(s.engine, &s.mu)
	s.mu.Lock()
	s.Window, err = Load(s.writer, total)
	return err
}

func (s *stored) close() {
	s.mu.Unlock()
	must(s.t, s.writer.Close())
}

func (s *stored) restart(total int) {
	s.close()
	must(s.t, s.load(total))
}

func (s *stored) records() (count, bytes int) {
	must(s.t, s.writer.Wait())
	must(s.t, s.engine.Records("dupid", func(name string, value []byte) error {
		count++
		bytes += len(name) + len(value)
		return nil
	}))
	return count, bytes
}

func keyOf(address, id int) Key {
	return AddressOf(fmt.Sprint(address)).Key(FromProperty, fmt.Append(nil, id))
}

// model is the rule, written plainly: the ids in the order of their puts.
type model []Key

func (m model) remember(key Key, limits Limits) model {
	m = append(m, key)
	same, count := func(k Key) bool { return k.address == key.address }, 0
	for _, k := range m {
		if same(k) {
			count++
		}
	}
	if count > limits.Address {
		i := slices.IndexFunc(m, same)
		m = slices.Delete(m, i, i+1)
	}
	return m[max(0, len(m)-limits.Total):]
}

func TestTheWindowFollowsItsRuleThroughRestarts(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		windows := []int{1, 3, 40, 200, 500}
		random.Shuffle(len(windows), func(i, j int) { windows[i], windows[j] = windows[j], windows[i] })
		total := []int{1, 60, 300, 10000}[seed%4]
		w := openOn(t, memory.Open(memory.NewImage(), nil), total)
		var want model
		for step := range 4000 {
			// The first address is far the busiest, and ids come again both within the window and after it.
			address := int(random.ExpFloat64()) % len(windows)
			key, limits := keyOf(address, random.IntN(3*windows[address])), Limits{windows[address], total}
			known := slices.Contains(want, key)
			if w.Has(key) != known {
				t.Fatalf("seed %d, step %d: Has is %v", seed, step, !known)
			}
			if !known {
				w.Remember(key, limits)
				want = want.remember(key, limits)
			}
			if random.IntN(100) == 0 {
				w.restart(total)
			}
			if w.Len() != len(want) {
				t.Fatalf("seed %d, step %d: it has %d ids, want %d", seed, step, w.Len(), len(want))
			}
		}
	}
}

func TestAQuietAddressKeepsItsIDsAndLittleElse(t *testing.T) {
	const quiet, busy, puts = 0, 1, 100 * blockIDs
	w, limits := openOn(t, memory.Open(memory.NewImage(), nil), 1000), Limits{200, 1000}
	for i := range puts {
		if i%blockIDs == 0 {
			w.Remember(keyOf(quiet, i), limits)
		}
		w.Remember(keyOf(busy, i), limits)
	}
	if _, bytes := w.records(); bytes > 4*40*w.Len() {
		t.Errorf("%d ids take %d bytes", w.Len(), bytes)
	}
	w.restart(1000)
	if w.Len() != 300 || !w.Has(keyOf(quiet, 0)) {
		t.Errorf("it has %d ids; the first of the quiet address: %v", w.Len(), w.Has(keyOf(quiet, 0)))
	}
}

func TestAddressesThatComeAndGoLeaveNothing(t *testing.T) {
	w := openOn(t, memory.Open(memory.NewImage(), nil), 100)
	for address := range 5000 {
		w.Remember(keyOf(address, 0), Limits{20000, 100})
	}
	if count, _ := w.records(); len(w.addresses) != 100 || count > blockIDs+2 {
		t.Errorf("it knows %d addresses, in %d records", len(w.addresses), count)
	}
}

func TestALoweredLimitIsReachedInSteps(t *testing.T) {
	for _, lowered := range []Limits{{10, 5000}, {5000, 10}} {
		w := openOn(t, memory.Open(memory.NewImage(), nil), 5000)
		for i := range 1000 {
			w.Remember(keyOf(0, i), Limits{5000, 5000})
		}
		for i, want := range []int{745, 490, 235, 10, 10} {
			w.Remember(keyOf(0, 1000+i), lowered)
			if w.Len() != want {
				t.Fatalf("%v: after %d puts it has %d ids, want %d", lowered, i+1, w.Len(), want)
			}
		}
		w.restart(4)
		if w.Len() != 4 || !w.Has(keyOf(0, 1001)) {
			t.Errorf("%v: a start with a lower limit left %d ids", lowered, w.Len())
		}
	}
}

// Stores keep keys, so how they are made may never change.
func TestKeysAreStable(t *testing.T) {
	e := entry{AddressOf("ORDERS").Key(FromMessageID, Shorten([]byte(strings.Repeat("x", 1000)))), 7}
	if got, want := fmt.Sprintf("%x", e.appendTo(nil)), "d0d6efb188ea82c35dc418f1623aaad5b7b706548c6b199900000007"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAMalformedRecordIsDamage(t *testing.T) {
	for table, name := range map[store.Table[[]byte]]string{slotTable: "00", blockTable: "0000000000000000"} {
		w := openOn(t, memory.Open(memory.NewImage(), nil), 10)
		table.Save(w.writer, name, []byte("short"))
		w.close()
		if err := w.load(10); !errors.Is(err, store.ErrDamaged) {
			t.Errorf("%s: %v", table, err)
		}
	}
}

func openOnDisk(b *testing.B) (*store.Store, *Window) {
	var mu pace.Mutex
	s, err := local.OpenStore(b.TempDir(), &mu, slog.New(slog.DiscardHandler))
	must(b, err)
	mu.Lock()
	b.Cleanup(func() {
		mu.Unlock()
		must(b, s.Close())
	})
	w, err := Load(s, 1)
	must(b, err)
	return s, w
}

func fill(b *testing.B, s *store.Store, w *Window, from, count, window int) {
	address, id := AddressOf("ORDERS"), make([]byte, 50)
	for i := from; i < from+count; i++ {
		id[0], id[1], id[2], id[3] = byte(i), byte(i>>8), byte(i>>16), byte(i>>24)
		if key := address.Key(FromMessageID, id); !w.Has(key) {
			w.Remember(key, Limits{window, window})
		}
		if i%4096 == 0 {
			must(b, s.Wait())
		}
	}
	must(b, s.Wait())
}

// BenchmarkPut is what an id adds to a put, with its share of the log, once the window is full.
func BenchmarkPut(b *testing.B) {
	for _, window := range []int{20_000, 500_000} {
		b.Run(fmt.Sprint(window), func(b *testing.B) {
			s, w := openOnDisk(b)
			fill(b, s, w, 0, window, window)
			b.ResetTimer()
			fill(b, s, w, window, b.N, window)
		})
	}
}

// BenchmarkLoad is what a full window adds to a start.
func BenchmarkLoad(b *testing.B) {
	const window = 500_000
	s, w := openOnDisk(b)
	fill(b, s, w, 0, window, window)
	b.ReportAllocs()
	for b.Loop() {
		_, err := Load(s, window)
		must(b, err)
	}
}
