package maint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/xmitq"
)

// Salvage is Check, and fills an empty folder with what is whole. It mends what would
// stop that from starting, and reports how. After an error the folder is worth nothing.
func Salvage(from, to Folder, report func(line string), progress Progress) (Findings, error) {
	c, err := newChecker(from, report, progress)
	if err != nil {
		return Findings{}, err
	}
	defer c.snapshot.Close()
	// Damage to a certificate is no reason to leave the messages.
	if err := from.files(to.writeFile); err != nil {
		c.problem("Not copied: some certificates or keys: %v", err)
	}
	builder, err := local.NewBuilder(to.storeDir(), c.extent.LastID)
	if err != nil {
		return Findings{}, err
	}
	m := &mender{
		Builder: builder, checker: c,
		shelters: map[uint64]uint64{}, progress: map[uint64]xmitq.Progress{}, inDoubt: map[uint64][]store.Message{},
	}
	if err = c.walk(m); err == nil {
		err = errors.Join(m.identify(), m.defineQueues(), m.supply(), m.setAside())
	}
	return c.Findings, errors.Join(err, builder.Close())
}

// mender is the store.Visitor that builds a store that will start.
type mender struct {
	*store.Builder
	checker *checker
	// supplied has the system objects that have been made once. They wait, in case any is lost.
	supplied []string
	// shelters has, for each place that has lost its record, the new queue that its messages go to.
	shelters map[uint64]uint64
	progress map[uint64]xmitq.Progress
	inDoubt  map[uint64][]store.Message
}

func sortedKeys[V any](m map[uint64]V) []uint64 { return slices.Sorted(maps.Keys(m)) }

func (m *mender) mended(format string, args ...any) {
	m.checker.report("Mended: " + fmt.Sprintf(format, args...))
}

func (m *mender) Record(name string, value []byte) error {
	if object, ok := strings.CutPrefix(name, suppliedTable+" "); ok {
		m.supplied = append(m.supplied, object)
		return nil
	}
	return copyRecord(m.Builder, name, value)
}

func (m *mender) Progress(lane uint64, p xmitq.Progress) error {
	m.progress[lane] = p
	return m.Builder.Progress(lane, p)
}

func (m *mender) Message(message store.Message, body, note []byte) error {
	if m.checker.Problems > 0 {
		// The record of its having been consumed may be what is lost.
		message.Ref.Flags |= xmitq.MaybeDelivered
	}
	progress, numbered := m.progress[message.Place]
	switch {
	case !m.checker.inventory.hasPlaceFor(message):
		if m.shelters[message.Place] == 0 {
			m.shelters[message.Place] = m.NextID()
		}
		message.Place, message.At, message.Ref.Target = m.shelters[message.Place], xmitq.Position{}, 0
		message.Ref.Flags &^= xmitq.Unresolved | xmitq.Bound | xmitq.Published
	case message.At.Epoch != 0 && (!numbered || message.At.Epoch == progress.Epoch) && m.checker.inventory.queues[message.Place] == "":
		m.inDoubt[message.Place] = append(m.inDoubt[message.Place], message)
	}
	return m.Builder.Message(message, body, note)
}

func save[T member.Identity | objectRecord | queueRecord](b *store.Builder, table, name string, record T) error {
	value, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return b.Record(table+" "+name, value)
}

func (m *mender) identify() error {
	if m.checker.inventory.manager != "" {
		return nil
	}
	id := member.NewIdentity(m.checker.folder.Name, time.Now())
	m.mended("it has a new QMID, %s, and will join its clusters as a rebuilt member", id.QMID)
	return save(m.Builder, identityTable, "", id)
}

func (m *mender) defineQueues() (err error) {
	define := func(name string) {
		err = errors.Join(err, save(m.Builder, objectTable, queueObject(name), objectRecord{localQueue, name}))
	}
	for _, name := range m.checker.inventory.undefinedQueues() {
		// A start supplies a system queue as it should be.
		if !slices.Contains(m.supplied, queueObject(name)) {
			define(name)
			m.mended("queue %s is defined anew, with the defaults", name)
		}
	}
	n, taken := 0, slices.Collect(maps.Values(m.checker.inventory.queues))
	for _, old := range sortedKeys(m.shelters) {
		name := ""
		for name == "" || slices.Contains(taken, name) || m.checker.inventory.objects[queueObject(name)] != "" {
			n++
			name = fmt.Sprint("SALVAGED.", n)
		}
		define(name)
		err = errors.Join(err, save(m.Builder, queueTable, name, queueRecord{m.shelters[old]}))
		m.mended("%d messages of %s are on a new queue, %s", m.checker.strays[old], m.checker.inventory.describe(old), name)
	}
	return err
}

// supply has the next start make the system objects that may have been lost, not deleted.
func (m *mender) supply() (err error) {
	for _, object := range m.supplied {
		if m.checker.Problems == 0 || m.checker.inventory.objects[object] != "" {
			err = errors.Join(err, m.Builder.Record(suppliedTable+" "+object, []byte("true")))
		} else {
			m.mended("%s will be made anew, with the defaults", strings.TrimSpace(object))
		}
	}
	return err
}

// setAside leaves to the operator the messages in doubt on a lane whose numbers have a gap,
// since the receiver's word would be taken for the wrong ones.
func (m *mender) setAside() (err error) {
	for _, lane := range sortedKeys(m.inDoubt) {
		messages := m.inDoubt[lane]
		slices.SortFunc(messages, func(a, b store.Message) int { return cmp.Compare(a.At.Number, b.At.Number) })
		progress, numbered := m.progress[lane]
		if numbered && messages[0].At.Number == progress.Settled.Number+1 && messages[len(messages)-1].At.Number == progress.Settled.Number+uint64(len(messages)) {
			continue
		}
		for _, message := range messages {
			message.At, message.Ref.Flags = xmitq.Position{}, message.Ref.Flags|xmitq.Unresolved
			err = errors.Join(err, m.Amend(message))
		}
		m.mended("%d messages in doubt on %s wait for RESOLVE CHANNEL", len(messages), m.checker.inventory.describe(lane))
	}
	return err
}
