package parttest

import (
	"context"
	"math"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
	"github.com/siding-mq/siding/xmitq"
)

// Message returns a persistent message of priority 4. Its label is NAME, or NAME/GROUP to put
// it in a group. The first letter is its property "kind", for selectors such as kind = 'r'.
func (w *World) Message(label string) *route.Message {
	_, group, _ := strings.Cut(label, "/")
	data, err := message.Sample([]string{"label=" + label, "kind=" + label[:1]}, group)
	w.Must(err)
	w.labels[string(data)] = label
	return &route.Message{Data: data, Group: group, Priority: 4, Persistence: route.Persistent}
}

// Open returns an application's handle for QUEUE or QUEUE@QM.
func (m *Member) Open(name string) *route.Handle {
	return m.Routes.NewHandle(route.ParseName(name), route.AnyRouting)
}

// Send puts one message, and commits without waiting.
func (m *Member) Send(h *route.Handle, message *route.Message) error {
	defer m.Store.Commit()
	return m.Lanes.Put(context.Background(), h, message)
}

// Put puts a message for each of the labels, which are separated by spaces, through one new handle.
func (m *Member) Put(name, labels string) {
	m.world.Helper()
	h := m.Open(name)
	for label := range strings.FieldsSeq(labels) {
		m.world.Must(m.Send(h, m.world.Message(label)))
	}
}

// Stage puts a message in a unit of work, and returns what ends the unit.
func (m *Member) Stage(name string, message *route.Message) (end func(commit bool)) {
	m.world.Helper()
	copies, err := m.Lanes.Stage(context.Background(), m.Open(name), message)
	m.world.Must(err)
	return func(commit bool) {
		for _, staged := range copies {
			m.Lanes.End(staged, commit)
		}
		m.Store.Commit()
	}
}

// Consume attaches a consumer that takes nothing, so that it only counts as demand. It returns what detaches it.
func (m *Member) Consume(name, selectorText string) (detach func()) {
	m.world.Helper()
	wants, err := new(selector.Cache).Compile(selectorText)
	m.world.Must(err)
	consumer, err := m.Queues.Get(name).Consume(queue.Options{Selector: wants})
	m.world.Must(err)
	return func() {
		m.world.Unlocked(func() { err = consumer.Close() })
		m.world.Must(err)
	}
}

// Clear empties a local queue.
func (m *Member) Clear(name string) {
	m.Queues.Get(name).Clear(discard.Cleared)
	m.Store.Commit()
}

// On returns the labels of a local queue's ready messages, in their order.
func (m *Member) On(name string) string {
	scanner := m.Queues.Get(name).Scan()
	defer scanner.Close()
	return m.labelsOf(scanner.Next(math.MaxInt, false))
}

// Await lets the members work until a local queue has exactly these messages ready.
func (m *Member) Await(name, labels string) {
	m.world.Helper()
	m.world.Until(name+" on "+m.Name+" has "+labels, func() bool { return m.On(name) == labels })
}

// Letters returns the notes of the dead letters on a queue. It releases the lock meanwhile.
func (m *Member) Letters(name string) (notes []queue.DeadLetter) {
	m.world.Must(m.Queues.Get(name).EachDead(context.Background(), false, func(letter queue.Letter) { notes = append(notes, letter.DeadLetter) }))
	return notes
}

// Lane returns the lane to the queue Q of another member, or nil.
func (m *Member) Lane(to *Member) *transmit.Lane { return m.Lanes.Find(to.Instance("Q")) }

// WaitingFor returns the labels of the messages that wait on that lane, in their order.
func (m *Member) WaitingFor(to *Member) string { return m.waitingOn(m.Lane(to)) }

// Held is as WaitingFor, for the messages that wait for a consumer.
func (m *Member) Held() string {
	for l := range m.Lanes.All() {
		if l.To().Held() {
			return m.waitingOn(l)
		}
	}
	return ""
}

func (m *Member) waitingOn(l *transmit.Lane) string {
	if l == nil {
		return ""
	}
	return m.labelsOf(l.Waiting().Page(0, math.MaxInt))
}

func (m *Member) labelsOf(refs []xmitq.Ref) string {
	labels := make([]string, len(refs))
	for i, ref := range refs {
		data, err := m.Store.Body(ref)
		m.world.Must(err)
		labels[i] = m.world.labels[string(data)]
	}
	return strings.Join(labels, " ")
}

// Discarded counts the messages that the member has given up for a reason.
func (m *Member) Discarded(why discard.Reason) uint64 {
	return m.Queues.Discards.Counts()[why].Messages
}

// StoredPieces counts the pieces of large and shared bodies that are on the disk.
func (m *Member) StoredPieces() int { return len(m.image.Pieces) }

// StoredLanes counts what is on the disk for lanes, at either end: their records, their numbering and their messages' targets.
func (m *Member) StoredLanes() int {
	count := len(m.image.Lanes)
	for name := range m.image.Records {
		if table, _, _ := strings.Cut(name, " "); table == "lane" || table == "inlet" || table == "target" {
			count++
		}
	}
	return count
}
