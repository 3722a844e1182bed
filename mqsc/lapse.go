package mqsc

import (
	"fmt"
	"slices"
	"strings"
)

// Harm says what follows from a Lapse.
type Harm int

// The kinds of harm.
const (
	// Weakened means that a check or a limit which was asked for is missing.
	Weakened Harm = iota + 1
	// Exposed means that messages flow, or parties get in, without the protection that was asked for.
	Exposed
	// Closed means that the object refuses everyone.
	Closed
)

// Lapse is a protection that a definition asks for and Siding does not give.
type Lapse struct {
	// Attr is blank if the whole object is the protection.
	Attr Attr
	Harm Harm
	// Subject names the object, and Text says in whole sentences what is not done.
	Subject, Text string
	// Undo is the command that withdraws the request.
	Undo string
}

// Lapses lists the protections that the object asks for in vain.
func (o Object) Lapses() []Lapse {
	s := schemas[o.Kind]
	switch {
	case o.Kind == KindPolicy:
		return []Lapse{{Harm: Exposed, Subject: title(o), Undo: "DELETE " + title(o),
			Text: fmt.Sprintf("The policy %s, and the queue's messages flow unprotected. %s.", noEffect, s.inert)}}
	case s.inert != "":
		// No message passes through an inert object, so it exposes nothing.
		return nil
	}
	var lapses []Lapse
	for _, p := range protections {
		for _, attr := range p.attrs {
			if _, set := o.Values[attr]; !set || s.byName[attr] == nil {
				continue
			}
			g, found := findGap(o, s.byName[attr])
			if !found || p.values != nil && !slices.Contains(p.values, g.value) {
				continue
			}
			undo := slices.Concat([]string{"ALTER " + title(o)}, typeWords(o), []string{g.row.spell(g.row.initial, quote)})
			lapses = append(lapses, Lapse{attr, p.harm, title(o), g.String(), strings.Join(undo, " ")})
		}
	}
	return lapses
}
