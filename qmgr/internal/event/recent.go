package event

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// recentEach is how many events of each class are remembered, so that a flood of one class hides no other.
const recentEach = 50

// Summary is an event in brief.
type Summary struct {
	// Number counts the events since the start.
	Number uint64
	Time   time.Time
	Reason Reason
	// Object is what it is about, and User who caused it. Either may be blank.
	Object, User string
	// Sentence says what has happened. An event with none is not remembered.
	Sentence string
}

func (e *Events) remember(s Summary) {
	if s.Sentence == "" {
		return
	}
	s.Sentence = fmt.Sprintf("%.1000s", s.Sentence)
	recent := &e.outlets[s.Reason.Class].recent
	if len(*recent) == recentEach {
		*recent = slices.Delete(*recent, 0, 1)
	}
	*recent = append(*recent, s)
}

// Recent returns the latest events of each class since the start, the newest first, whatever became of their messages.
func (e *Events) Recent() (all []Summary) {
	for class := range classes {
		all = append(all, e.outlets[class].recent...)
	}
	slices.SortFunc(all, func(a, b Summary) int { return cmp.Compare(b.Number, a.Number) })
	return all
}
