package mqsc

import (
	"slices"
	"strings"
)

// Depth events turn a local queue's switches on and off. So that this cannot pass for an
// operator's change, the first event notes in QDPSET which of them a command had left on.

const switchesAsSet Attr = "QDPSET"

var depthSwitches = []Attr{"QDPHIEV", "QDPLOEV", "QDPMAXEV"}

// BeforeDepthEvent returns the queue with that note.
func (o Object) BeforeDepthEvent() Object {
	if o.Text(switchesAsSet) != "" {
		return o
	}
	var on []string
	for _, attr := range depthSwitches {
		if o.Text(attr) == "ENABLED" {
			on = append(on, string(attr))
		}
	}
	return o.With(map[Attr]string{switchesAsSet: strings.Join(on, ",")})
}

// withoutDepthEvents returns the object with its switches as a command left them.
func (o Object) withoutDepthEvents() Object {
	on := splitList(o.Text(switchesAsSet), ",")
	if len(on) == 0 {
		return o
	}
	values := map[Attr]string{switchesAsSet: ""}
	for _, attr := range depthSwitches {
		values[attr] = "DISABLED"
		if slices.Contains(on, string(attr)) {
			values[attr] = "ENABLED"
		}
	}
	return o.With(values)
}

// WithDepthEventsOf returns the queue with the switches that events have left on an earlier definition, unless it sets them otherwise than that did.
func (o Object) WithDepthEventsOf(old Object) Object {
	asSet := old.withoutDepthEvents()
	if old.Text(switchesAsSet) == "" || slices.ContainsFunc(depthSwitches, func(attr Attr) bool { return o.Text(attr) != asSet.Text(attr) }) {
		return o
	}
	values := map[Attr]string{switchesAsSet: old.Text(switchesAsSet)}
	for _, attr := range depthSwitches {
		values[attr] = old.Text(attr)
	}
	return o.With(values)
}
