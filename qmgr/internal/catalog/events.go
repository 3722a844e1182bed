package catalog

import (
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/mqsc"
)

// EventSwitches say which events the queue manager writes.
type EventSwitches struct {
	Performance, Authority, Configuration bool
	// ChannelFaults alone is CHLEV(EXCEPTION), and Commands alone CMDEV(NODISPLAY).
	ChannelFaults, ChannelRoutine bool
	Commands, Inquiries           bool
	// ParkedAfter is zero unless PARKEV is on.
	ParkedAfter time.Duration
}

func eventSwitchesOf(o mqsc.Object) EventSwitches {
	is := func(attr mqsc.Attr, values ...string) bool { return slices.Contains(values, acting(o, attr)) }
	s := EventSwitches{
		Performance: is("PERFMEV", "ENABLED"), Authority: is("AUTHOREV", "ENABLED"), Configuration: is("CONFIGEV", "ENABLED"),
		ChannelFaults: is("CHLEV", "ENABLED", "EXCEPTION"), ChannelRoutine: is("CHLEV", "ENABLED"),
		Commands: is("CMDEV", "ENABLED", "NODISPLAY"), Inquiries: is("CMDEV", "ENABLED"),
	}
	if is("PARKEV", "ENABLED") {
		s.ParkedAfter = seconds(o, "PARKINT")
	}
	return s
}

// DepthSwitches are a queue's QDPHIEV, QDPLOEV and QDPMAXEV.
type DepthSwitches struct{ High, Low, Full bool }

// DepthEvents say when a queue gives events. HighDepth and LowDepth are in messages.
type DepthEvents struct {
	DepthSwitches
	HighDepth, LowDepth int
}

func depthEventsOf(o mqsc.Object) DepthEvents {
	on := func(attr mqsc.Attr) bool { return o.Text(attr) == "ENABLED" }
	most, high := o.Int("MAXDEPTH"), o.Int("QDEPTHHI")
	return DepthEvents{
		DepthSwitches: DepthSwitches{High: on("QDPHIEV"), Low: on("QDPLOEV"), Full: on("QDPMAXEV")},
		HighDepth:     (most*high + 99) / 100, LowDepth: most * min(high, o.Int("QDEPTHLO")) / 100,
	}
}

// SetDepthSwitches changes a local queue's definition as a depth event does, and returns its new view. Changed is not called.
func (c *Catalog) SetDepthSwitches(name string, s DepthSwitches) *Queue {
	word := map[bool]string{true: "ENABLED", false: "DISABLED"}
	o, _ := c.Object(mqsc.FamilyQueue, name)
	o = o.BeforeDepthEvent().With(map[mqsc.Attr]string{"QDPHIEV": word[s.High], "QDPLOEV": word[s.Low], "QDPMAXEV": word[s.Full]})
	objectTable.Save(c.store, keyOf(o).String(), o)
	c.family(mqsc.FamilyQueue).Set(name, o)
	view := *c.Queues[name]
	view.Events.DepthSwitches = s
	c.Queues[name] = &view
	return &view
}

// Families lists those that have had a definition, sorted.
func (c *Catalog) Families() []mqsc.Family { return slices.Sorted(maps.Keys(c.objects)) }

// announce tells of a change that is about to be made to a definition. After is zero for a deletion.
func (c *Catalog) announce(k key, after mqsc.Object) {
	if c.Changed != nil {
		before, _ := c.Object(k.family, k.name)
		c.Changed(before, after)
	}
}
