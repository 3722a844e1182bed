package amqp

import (
	"strings"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// The capabilities of a source or target that mean something here.
const (
	capabilityQueue          = "queue"
	capabilityTopic          = "topic"
	capabilityTemporaryQueue = "temporary-queue"
	capabilityTemporaryTopic = "temporary-topic"
	capabilityShared         = "shared"
	capabilityGlobal         = "global"
)

// durableDeliveries is the highest durability of a terminus.
const durableDeliveries = 2

// terminus is the queue manager's end of a link, as the client describes it.
type terminus struct {
	address        string
	durability     uint32
	dynamic        bool
	browse         bool
	defaultOutcome codec.Value
	selector       string
	routing        qmgr.Routing
	shared, global bool

	// Those that are honoured, for the reply.
	filters      codec.Value
	capabilities []string
}

// readTerminus reads a source or a target, and refuses what it could only pretend to honour.
func readTerminus(v codec.Value, want codec.Descriptor) (terminus, *failure) {
	kind, list, _ := v.Described()
	if kind != want {
		return terminus{}, failf(invalidField, "the link names no queue: give it a source or target with an address")
	}
	f := list.Fields()
	t := terminus{address: f.Text(), durability: min(f.Uint(0), durableDeliveries)}
	f.Skip(2) // expiry-policy, timeout
	t.dynamic = f.Bool()
	f.Skip(1) // dynamic-node-properties: a temporary queue always goes with its link
	var filters codec.Value
	if kind == codec.Source {
		t.browse = f.Text() == "copy"
		filters, t.defaultOutcome = f.Map(), f.Next()
		f.Skip(1) // outcomes
	}
	t.readCapabilities(f.Next())
	t.browse = t.browse && t.routing != qmgr.Multicast // "copy" is what a topic does by nature
	if f.Err() != nil {
		return t, failf(decodeError, "malformed source or target: %v", f.Err())
	}
	refused := t.readFilters(filters)
	return t, refused
}

func (t *terminus) readCapabilities(given codec.Value) {
	has := func(name string) bool {
		if !given.HasSymbol(name) {
			return false
		}
		t.capabilities = append(t.capabilities, name)
		return true
	}
	switch {
	case has(capabilityTopic), has(capabilityTemporaryTopic):
		t.routing, t.shared, t.global = qmgr.Multicast, has(capabilityShared), has(capabilityGlobal)
	case has(capabilityQueue), has(capabilityTemporaryQueue):
		t.routing = qmgr.Anycast
	}
}

// readFilters knows a selector by its descriptor, since clients disagree about its key.
func (t *terminus) readFilters(filters codec.Value) *failure {
	for key, filter := range filters.Entries() {
		kind, content, _ := filter.Described()
		text, isText := content.Text()
		switch {
		case filter.IsNull():
			continue
		case kind != codec.SelectorFilter:
			name, _ := key.Text()
			return failf(notImplemented, "the filter %.80q is not a selector, and only selectors are supported; attach to %.255q without it", name, t.address)
		case !isText && !content.IsNull():
			return failf(invalidField, "a selector must be a string")
		case t.filters != nil:
			return failf(invalidField, "the link has two selectors; join them with AND")
		}
		t.selector, t.filters = string(text), codec.Map(nil).Value(key).Value(filter).Done()
	}
	return nil
}

// subscribes reports whether a source asks for a queue of its own. ADDRESS::QUEUE names one that exists.
func (t *terminus) subscribes() bool {
	return t.routing == qmgr.Multicast && !strings.Contains(t.address, "::")
}

// subscription names one as Qpid JMS does: by the container id, unless it is
// global, and the link's name, less what follows "|" to tell a shared one's links apart.
func (t *terminus) subscription(container, link string) qmgr.Subscription {
	s := qmgr.Subscription{Address: t.address, Selector: t.selector, Client: container, Name: link, Durable: t.durability > 0, Shared: t.shared}
	if t.shared {
		s.Name, _, _ = strings.Cut(link, "|")
	}
	if t.global {
		s.Client = ""
	}
	return s
}

// encode states a source or target as it is honoured.
func (t *terminus) encode(kind codec.Descriptor) codec.Value {
	fields := codec.Composite(nil, kind)
	if t.address == "" {
		fields = fields.Null()
	} else {
		fields = fields.String(t.address)
	}
	if kind == codec.Source && t.subscribes() && t.durability > 0 {
		fields = fields.Uint(t.durability).Symbol("never")
	} else {
		fields = fields.Null().Null()
	}
	fields = fields.Null().Bool(t.dynamic).Null()
	if kind == codec.Source {
		mode := "move"
		if t.browse || t.subscribes() {
			mode = "copy"
		}
		fields = fields.Symbol(mode).Value(t.filters).Value(t.defaultOutcome).Null()
	}
	if len(t.capabilities) > 0 {
		fields = fields.Symbols(t.capabilities...)
	}
	return fields.Done()
}
