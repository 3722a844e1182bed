package brokerxml

import (
	"cmp"
	"slices"
	"strings"
)

// An importance is the first words of a notice. They sort in the order in which notices are shown.
type importance string

const (
	changesBehaviour importance = "changes behaviour: "
	harmless         importance = "harmless: "
)

type notice struct {
	importance importance
	order      int
	text       string
}

// addNotice tells of something that clients or operators would find to differ from Artemis, and what to do about it.
func (r *reader) addNotice(e *element, format string, args ...any) {
	r.notices = append(r.notices, notice{changesBehaviour, e.order, e.message(format, args...)})
}

// addHarmless tells of something that is left out, and that nobody will miss.
func (r *reader) addHarmless(e *element, format string, args ...any) {
	r.notices = append(r.notices, notice{harmless, e.order, e.message(format, args...)})
}

// skipWithNotice gives the reason for leaving out an element with all that is in it.
func (r *reader) skipWithNotice(e *element, format string, args ...any) {
	e.skipped = true
	r.addNotice(e, format, args...)
}

func (r *reader) sortedNotices() []string {
	slices.SortFunc(r.notices, func(a, b notice) int {
		return cmp.Or(cmp.Compare(a.importance, b.importance), a.order-b.order, strings.Compare(a.text, b.text))
	})
	var texts []string
	for _, n := range r.notices {
		texts = append(texts, string(n.importance)+n.text)
	}
	return slices.Compact(texts)
}
