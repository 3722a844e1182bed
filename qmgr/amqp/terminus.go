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
	// address is without a channel's prefix and a suffix of options, which the reply puts back.
	address, prefix, suffix string
	durability              uint32
	dynamic                 bool
	browse                  bool
	defaultOutcome          codec.Value
	selector                string
	noLocal                 bool
	routing                 qmgr.Routing
	shared, global          bool

	// These are as the client gave them, for the reply.
	selectorFilter, noLocalFilter filter
	capabilities                  []string
}

// filter is an entry of a source's filter set. It has no key if the client gave none of its kind.
type filter struct{ key, value codec.Value }

// readTerminus reads a source or a target, and refuses what it could only pretend to honour.
func readTerminus(v codec.Value, want codec.Descriptor, known prefixes) (terminus, *failure) {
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
	if f.Err() != nil {
		return t, failf(decodeError, "malformed source or target: %v", f.Err())
	}
	var found prefix
	if found, t.address = known.cut(t.address); found.text != "" {
		if kind == codec.Source && t.routing != qmgr.AnyRouting && t.routing != found.routing {
			return t, failf(illegalState, "the prefix %q and the capability %s disagree on whether %.255q is a queue or a topic", found.text, t.capabilities[0], t.address)
		}
		t.prefix, t.routing = found.text, found.routing
	}
	if t.routing == qmgr.Multicast {
		t.takeForTopic()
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
		t.routing = qmgr.Multicast
	case has(capabilityQueue), has(capabilityTemporaryQueue):
		t.routing = qmgr.Anycast
	}
	t.shared, t.global = given.HasSymbol(capabilityShared), given.HasSymbol(capabilityGlobal)
}

// takeForTopic notes that the address is a topic, however that is known.
func (t *terminus) takeForTopic() {
	t.routing, t.browse = qmgr.Multicast, false // "copy" is what a topic does by nature
	if t.shared {
		t.capabilities = append(t.capabilities, capabilityShared)
	}
	if t.global {
		t.capabilities = append(t.capabilities, capabilityGlobal)
	}
}

// readFilters knows a filter by its descriptor, since clients disagree about the keys.
func (t *terminus) readFilters(filters codec.Value) *failure {
	for key, value := range filters.Entries() {
		kind, content, _ := value.Described()
		text, isText := content.Text()
		switch {
		case value.IsNull():
		case kind == codec.NoLocalFilter:
			t.noLocal, t.noLocalFilter = true, filter{key, value}
		case kind != codec.SelectorFilter:
			name, _ := key.Text()
			return failf(notImplemented, "the filter %.80q is not a selector or no-local, and only those are supported; attach to %.255q without it", name, t.address)
		case !isText && !content.IsNull():
			return failf(invalidField, "a selector must be a string")
		case t.selectorFilter.key != nil:
			return failf(invalidField, "the link has two selectors; join them with AND")
		default:
			t.selector, t.selectorFilter = string(text), filter{key, value}
		}
	}
	return nil
}

// honouredFilters returns the filters that are in force, or nil. Only a subscription has no-local.
func (t *terminus) honouredFilters() codec.Value {
	selects, noLocal := t.selectorFilter.key != nil, t.noLocalFilter.key != nil && t.subscribes()
	if !selects && !noLocal {
		return nil
	}
	filters := codec.Map(nil)
	if selects {
		filters = filters.Value(t.selectorFilter.key).Value(t.selectorFilter.value)
	}
	if noLocal {
		filters = filters.Value(t.noLocalFilter.key).Value(t.noLocalFilter.value)
	}
	return filters.Done()
}

// subscribes reports whether a source asks for a queue of its own. ADDRESS::QUEUE names one that outlives the link.
func (t *terminus) subscribes() bool {
	return t.routing == qmgr.Multicast && !strings.Contains(t.address, "::")
}

// subscription names one as Qpid JMS does: by the container id, unless it is
// global, and the link's name, less what follows "|" to tell a shared one's links apart.
func (t *terminus) subscription(container, link string) qmgr.Subscription {
	s := qmgr.Subscription{Address: t.address, Selector: t.selector, Client: container, Name: link, Durable: t.durability > 0, Shared: t.shared, NoLocal: t.noLocal}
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
		fields = fields.String(t.prefix + t.address + t.suffix)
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
		fields = fields.Symbol(mode).Value(t.honouredFilters()).Value(t.defaultOutcome).Null()
	}
	if len(t.capabilities) > 0 {
		fields = fields.Symbols(t.capabilities...)
	}
	return fields.Done()
}
