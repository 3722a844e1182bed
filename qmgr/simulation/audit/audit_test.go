package audit

import (
	"strings"
	"testing"
)

func TestEachRuleCanFailAndEachExceptionIsNarrow(t *testing.T) {
	const kept = breaches
	lane, urgent := Lane{From: "A", To: "B", Queue: "Q"}, Lane{From: "A", To: "B", Queue: "Q", Priority: 9}
	low, high, higher := Instance{"A", 1, 9}, Instance{"B", 2, 0}, Instance{"C", 2, 1}
	ends := func(a *Audit, id ID, fates ...Fate) {
		for _, fate := range fates {
			a.Ended(id, fate)
		}
	}
	// Message 1 is confirmed and has no fate yet. Message 2 is unanswered.
	for name, c := range map[string]struct {
		record func(*Audit)
		want   Breach
	}{
		"consumed once":             {func(a *Audit) { ends(a, 1, Consumed) }, kept},
		"nowhere":                   {func(*Audit) {}, Lost},
		"consumed twice":            {func(a *Audit) { ends(a, 1, Consumed, Consumed) }, Doubled},
		"consumed 256 times":        {func(a *Audit) { ends(a, 1, make([]Fate, 256)...) }, Doubled},
		"expired and dead-lettered": {func(a *Audit) { ends(a, 1, Expired, DeadLettered) }, Doubled},
		"unanswered, met once":      {func(a *Audit) { ends(a, 1, Queued); ends(a, 2, Queued) }, kept},
		"unanswered, met twice":     {func(a *Audit) { ends(a, 1, Queued); ends(a, 2, Queued, Consumed) }, Doubled},
		"refused, yet met":          {func(a *Audit) { ends(a, 1, Queued); a.Refused(2); ends(a, 2, Queued) }, Invented},
		"never put":                 {func(a *Audit) { ends(a, 1, Queued); ends(a, 3, Queued) }, Invented},
		"unacknowledged, gone":      {func(a *Audit) { a.Except(1, Unacknowledged) }, kept},
		"unacknowledged, again":     {func(a *Audit) { a.Except(1, Unacknowledged); ends(a, 1, Consumed) }, kept},
		"unacknowledged, twice":     {func(a *Audit) { a.Except(1, Unacknowledged); ends(a, 1, Consumed, Consumed) }, Doubled},
		"destroyed, gone":           {func(a *Audit) { a.Except(1, Destroyed) }, kept},
		"destroyed, twice":          {func(a *Audit) { a.Except(1, Destroyed); ends(a, 1, Queued, Queued) }, Doubled},
		"revived, gone":             {func(a *Audit) { a.Except(1, Revived) }, Lost},
		"revived, twice":            {func(a *Audit) { a.Except(1, Revived); ends(a, 1, Queued, Queued) }, kept},
		"revived, three times":      {func(a *Audit) { a.Except(1, Revived); ends(a, 1, Queued, Queued, Queued) }, Doubled},
		"unresolved, gone":          {func(a *Audit) { a.Except(1, Unresolved) }, kept},
		"volatile, gone":            {func(a *Audit) { a.Except(1, Volatile) }, kept},
		"volatile, twice":           {func(a *Audit) { a.Except(1, Volatile); ends(a, 1, Queued, Queued) }, Doubled},
		"overtaken":                 {func(a *Audit) { ends(a, 1, Queued); a.Arrived(2, lane, 2); a.Arrived(1, lane, 1) }, OutOfOrder},
		"overtaken by priority":     {func(a *Audit) { ends(a, 1, Queued); a.Arrived(2, urgent, 2); a.Arrived(1, lane, 1) }, kept},
		"redelivered": {func(a *Audit) {
			ends(a, 1, Queued)
			a.Arrived(1, lane, 1)
			a.Arrived(2, lane, 2)
			a.Arrived(1, lane, 1)
		}, kept},
		"overtaken on a second lane": {func(a *Audit) {
			ends(a, 1, Queued)
			a.Arrived(1, urgent, 1)
			a.Forwarded(1)
			a.Arrived(2, lane, 2)
			a.Arrived(1, lane, 1)
		}, OutOfOrder},
		"top rank":         {func(a *Audit) { ends(a, 1, Queued); a.Routed(1, high, []Instance{low, high}) }, kept},
		"low channel rank": {func(a *Audit) { ends(a, 1, Queued); a.Routed(1, low, []Instance{low, high}) }, Outranked},
		"low queue rank":   {func(a *Audit) { ends(a, 1, Queued); a.Routed(1, high, []Instance{high, higher}) }, Outranked},
		"stuck":            {func(a *Audit) { ends(a, 1, Queued); a.Stuck("lane %v", lane) }, Unsettled},
	} {
		var a Audit
		a.Confirmed(a.Put())
		a.Put()
		c.record(&a)
		var want [breaches]int
		if c.want != kept {
			want[c.want] = 1
		}
		if r := a.Report(); r.Breaches != want || r.OK() != (c.want == kept) {
			t.Errorf("%s: want breaches %v, got\n%v", name, want, r)
		}
	}
}

func TestReportsAddUp(t *testing.T) {
	var a Audit
	for range maxExamples {
		a.Confirmed(a.Put())
	}
	a.Ended(1, Expired)
	a.Except(2, Destroyed)
	a.Ended(a.Put(), Consumed)
	sum := a.Report()
	sum.Add(a.Report())
	for _, want := range []string{"confirmed 40, refused 0, unanswered 2 (of which 2 arrived)", "consumed 0, queued 0, expired 2", "destroyed 2", "lost 36", "lost: message 3 "} {
		if !strings.Contains(sum.String(), want) {
			t.Errorf("no %q in\n%v", want, sum)
		}
	}
	if len(sum.Examples) != maxExamples {
		t.Errorf("%d examples, want %d", len(sum.Examples), maxExamples)
	}
}
