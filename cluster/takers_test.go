package cluster

import (
	"slices"
	"strings"
	"testing"
)

func TestWhoTakesARedistributedMessage(t *testing.T) {
	const size = 100
	consumed := func(c *Candidate) { c.Wanted = true }
	filteredOut := func(c *Candidate) { c.Unfit = true }
	leaving := func(c *Candidate) { c.Draining = true }
	home, drainingHome := via("HOME", local), via("HOME", local, consumed, leaving)
	drain := func(mode Mode, g *Group) *Group {
		g.Mode, g.Draining = mode, true
		return g
	}
	for _, test := range []struct {
		name  string
		group *Group
		// limits are B's. The others take any size.
		limits *Limits
		want   string
	}{
		{"those with a consumer", among(home, via("B", consumed), via("C"), via("D", consumed)), nil, "B D"},
		{"nobody, if it is wanted where it is", among(via("HOME", local, consumed), via("B", consumed)), nil, "wanted here"},
		{"another local queue", among(home, via("B", local, consumed, func(c *Candidate) { c.Queue = "OTHER" })), nil, "B"},
		{"not an outranked one", among(home, via("B", consumed), via("C", queueRank(1))), nil, ""},
		{"one of lower priority too", among(home, via("B", consumed), via("C", consumed, queuePriority(9))), nil, "B C"},
		{"not a disabled or filtering one", among(home, via("B", consumed, putDisabled), via("C", consumed, filteredOut)), nil, ""},
		{"not an alias", among(home, via("B", consumed)), &Limits{Alias: true, MaxSize: size, MaxDemanded: size}, ""},
		{"not one that it is too big for", among(home, via("B", consumed)), &Limits{MaxSize: size, MaxDemanded: size - 1}, ""},
		{"in a drain, any that is not draining", drain(Strict, among(drainingHome, via("B"), via("C", consumed), via("D", leaving))), nil, "B C"},
		{"in a drain, never another that drains", drain(Strict, among(drainingHome, via("B", leaving))), nil, ""},
		{"in a drain, only one that it fits", drain(Strict, among(drainingHome, via("B"), via("C"))), &Limits{MaxSize: size - 1}, "C"},
		{"in a drain on demand, consumers first", drain(OnDemand, among(drainingHome, via("B"), via("C", consumed))), nil, "C"},
		{"in a drain on demand with no consumer, any", drain(OnDemand, among(drainingHome, via("B"), via("C"))), nil, "B C"},
	} {
		t.Run(test.name, func(t *testing.T) {
			before := slices.Clone(test.group.Candidates)
			move := Move{From: "Q", Size: size, Limits: slices.Repeat([]Limits{{MaxSize: size, MaxDemanded: size}}, len(before))}
			if test.limits != nil {
				move.Limits[1] = *test.limits
			}
			takers, wantedHere := new(Router).ChooseTakers(test.group, move)
			var got []string
			for _, c := range takers.Of(test.group).Candidates {
				got = append(got, c.Channel)
			}
			if wantedHere {
				got = append(got, "wanted here")
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if !slices.Equal(test.group.Candidates, before) {
				t.Error("the group's candidates were changed")
			}
		})
	}
}

func TestTakersShareByWeightWhileTheyHaveRoom(t *testing.T) {
	var r Router
	takers := TakerSet("\x00\x01\x01").Of(among(via("HOME", local), via("B", weight(2)), via("C", weight(1))))
	if got := strings.Join(sequence(&r, takers, 3), " "); got != "B C B" {
		t.Errorf("with room at both: got %s", got)
	}
	takers.Candidates[0].Full = true
	if got := strings.Join(sequence(&r, takers, 2), " "); got != "C C" {
		t.Errorf("with B full: got %s", got)
	}
}
