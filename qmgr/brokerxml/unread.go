package brokerxml

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// A leftover is an element, an attribute or a text that nothing has read.
type leftover struct {
	at          *element
	name, label string
	// value is only for comparing. It may be a password, so no notice shows it.
	value string
	// isList means that it has elements or attributes of its own.
	isList bool
}

// A leftoverGroup is the leftovers that share a notice, so that a setting which a hundred queues repeat draws only one.
type leftoverGroup struct {
	parent string
	// label and advice are blank for all that is harmless in the elements of one name.
	label, advice string
}

// noteUnread gives a notice for whatever has not been read.
func (r *reader) noteUnread(root *element) {
	groups := map[leftoverGroup][]leftover{}
	var walk func(*element)
	walk = func(e *element) {
		for _, l := range r.leftoversOf(e) {
			group := leftoverGroup{parent: e.name}
			if advice := adviceOn(strings.ReplaceAll(e.name, "_", "-"), l); advice != "" {
				group.label, group.advice = l.label, advice
			}
			groups[group] = append(groups[group], l)
		}
		for _, child := range e.children {
			if child.read && !child.skipped {
				walk(child)
			}
		}
	}
	walk(root)
	for group, found := range groups {
		where := onlyIf(group.parent != "", " in <"+group.parent+">")
		if group.advice != "" {
			more := onlyIf(len(found) > 1, fmt.Sprintf(" (%d times)", len(found)))
			r.addNotice(found[0].at, "%s%s is not acted on%s: %s", group.label, where, more, group.advice)
			continue
		}
		var labels []string
		for _, l := range found {
			if !slices.Contains(labels, l.label) {
				labels = append(labels, l.label)
			}
		}
		r.addHarmless(found[0].at, "not acted on%s: %s", where, strings.Join(labels, ", "))
	}
}

func (r *reader) leftoversOf(e *element) (found []leftover) {
	for _, a := range e.attributes {
		if !a.read {
			found = append(found, leftover{at: e, name: a.name, label: "the attribute " + shorten(a.name), value: r.expand(a.value)})
		}
	}
	if text := bytes.TrimSpace(e.text); !e.textRead && len(text) > 0 {
		found = append(found, leftover{at: e, label: `the text "` + shorten(strings.Join(strings.Fields(string(text)), " ")) + `"`})
	}
	for _, child := range e.children {
		if !child.read {
			found = append(found, leftover{
				at: child, name: strings.ReplaceAll(child.name, "_", "-"), label: "<" + shorten(child.name) + ">",
				value: r.expand(string(child.text)), isList: len(child.children)+len(child.attributes) > 0,
			})
		}
	}
	return found
}

// adviceOn returns what to do about a leftover, or "" if it is harmless.
func adviceOn(parent string, l leftover) string {
	if parent == "" || parent == "configuration" {
		parent = "core" // as the top of a fragment is
	}
	if slices.Contains(harmlessSettings[parent], l.name) {
		return ""
	}
	return adviceByName(strings.TrimPrefix(l.name, "default-"), l.value, l.isList)
}

func adviceByName(name, value string, isList bool) string {
	for _, gap := range gaps {
		if slices.Contains(strings.Fields(gap.names), name) {
			return onlyIf(isList || !strings.EqualFold(value, gap.sameAsSiding), gap.advice)
		}
	}
	return unknownAdvice
}

// noteOptions gives notices for the options of a URL that are not acted on.
func (r *reader) noteOptions(e *element, label string, options []option) {
	byAdvice := map[string][]string{}
	for _, o := range options {
		advice := onlyIf(!slices.Contains(harmlessOptions, o.name), adviceByName(o.name, o.value, false))
		byAdvice[advice] = append(byAdvice[advice], shorten(o.name))
	}
	for advice, names := range byAdvice {
		if advice == "" {
			r.addHarmless(e, "not acted on in %s: %s", label, strings.Join(names, ", "))
		} else {
			r.addNotice(e, "not acted on in %s: %s: %s", label, strings.Join(names, ", "), advice)
		}
	}
}
