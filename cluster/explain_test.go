package cluster

import (
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func TestAnExplanationForetellsTheChoicesAndDisturbsNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGroup(t)
		g.MaxChannels = rapid.IntRange(0, 3).Draw(t, "CLWLMRUC")
		var watched, alone Router
		e := watched.Explain(g)
		told, want, got, total := map[int]bool{}, map[int]int{}, map[int]int{}, 0
		for _, d := range e.Drops {
			told[d.Candidate] = true
		}
		for _, i := range e.Survivors {
			told[i], want[i], total = true, int(g.Candidates[i].Weight), total+int(g.Candidates[i].Weight)
		}
		if len(told) != len(g.Candidates) || len(e.Drops)+len(e.Survivors) != len(told) {
			t.Fatalf("%+v does not account once for each of %d candidates", e, len(g.Candidates))
		}
		for range total {
			watched.Explain(g)
			choice := watched.Route(g).Choice
			if undisturbed := alone.Route(g).Choice; choice != undisturbed {
				t.Fatalf("chose %d after an explanation, and %d without", choice, undisturbed)
			}
			got[choice]++
		}
		if !maps.Equal(got, want) {
			t.Fatalf("the choices were %v, and the explanation said %v", got, want)
		}
	})
}
