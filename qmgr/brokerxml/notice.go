package brokerxml

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

type notice struct {
	order int
	text  string
}

func (r *reader) addNotice(e *element, format string, args ...any) {
	r.notices = append(r.notices, notice{e.order, e.message(format, args...)})
}

// skipWithNotice gives the reason for leaving out an element with all that is in it.
func (r *reader) skipWithNotice(e *element, format string, args ...any) {
	e.attributes, e.text, e.children = nil, nil, nil
	r.addNotice(e, format, args...)
}

// unread is what has no effect in all the elements of one name. A stock file
// has dozens of such settings, so they share a notice.
type unread struct {
	first *element
	names []string
	seen  map[string]bool
}

func (r *reader) noteUnread(root *element) {
	byParent := map[string]*unread{}
	add := func(parent, at *element, name string) {
		u := byParent[parent.name]
		if u == nil {
			u = &unread{first: at, seen: map[string]bool{}}
			byParent[parent.name] = u
		}
		if !u.seen[name] {
			u.seen[name], u.names = true, append(u.names, name)
		}
	}
	var walk func(*element)
	walk = func(e *element) {
		for _, a := range e.attributes {
			if !a.read {
				add(e, e, "the attribute "+shorten(a.name))
			}
		}
		if text := bytes.TrimSpace(e.text); !e.textRead && len(text) > 0 {
			add(e, e, `the text "`+shorten(strings.Join(strings.Fields(string(text)), " "))+`"`)
		}
		for _, child := range e.children {
			if child.read {
				walk(child)
			} else {
				add(e, child, "<"+shorten(child.name)+">")
			}
		}
	}
	walk(root)
	for parent, u := range byParent {
		where := ""
		if parent != "" {
			where = " in <" + parent + ">"
		}
		r.addNotice(u.first, "not acted on%s: %s", where, strings.Join(u.names, ", "))
	}
}

func (r *reader) sortedNotices() []string {
	slices.SortFunc(r.notices, func(a, b notice) int { return cmp.Or(a.order-b.order, strings.Compare(a.text, b.text)) })
	var texts []string
	for _, n := range r.notices {
		texts = append(texts, n.text)
	}
	return slices.Compact(texts)
}
