package cluster

import (
	"slices"
	"testing"
)

func TestModes(t *testing.T) {
	local := Candidate{Member: "A", Channel: "A", Local: true, Weight: 50}
	remote := Candidate{Member: "B", Channel: "B", State: Available, Weight: 50}
	wanted := func(c Candidate) Candidate { c.Wanted = true; return c }
	ranked := func(c Candidate) Candidate { c.ChannelRank = 5; return c }
	for name, c := range map[string]struct {
		group     Group
		survivors []int
		held      bool
		takers    []int
	}{
		"STRICT ignores consumers":           {Group{Candidates: []Candidate{local, wanted(remote)}}, []int{0, 1}, false, []int{1}},
		"ON_DEMAND follows them":             {Group{Mode: OnDemand, UseLocal: true, Candidates: []Candidate{local, wanted(remote)}}, []int{1}, false, []int{1}},
		"ON_DEMAND falls back to local":      {Group{Mode: OnDemand, Candidates: []Candidate{local, remote}}, []int{0}, false, nil},
		"ON_DEMAND holds with no local":      {Group{Mode: OnDemand, Candidates: []Candidate{remote}}, nil, true, nil},
		"ON_DEMAND holds behind a rank":      {Group{Mode: OnDemand, Candidates: []Candidate{wanted(local), ranked(remote)}}, nil, true, nil},
		"a local consumer and CLWLUSEQ win":  {Group{Mode: OnDemand, UseLocal: true, Candidates: []Candidate{wanted(local), ranked(remote)}}, []int{0}, false, nil},
		"OFF stays":                          {Group{Mode: Off, Candidates: []Candidate{local, wanted(ranked(remote))}}, []int{0}, false, []int{1}},
		"OFF refuses with no local":          {Group{Mode: Off, Candidates: []Candidate{remote}}, nil, false, nil},
		"an outranked instance is no taker":  {Group{Mode: OffWithRedistribution, Candidates: []Candidate{ranked(local), wanted(remote)}}, []int{0}, false, nil},
		"an unfit instance does not outrank": {Group{Candidates: []Candidate{local, {Member: "B", ChannelRank: 9, Unfit: true, Wanted: true}}}, []int{0}, false, nil},
	} {
		var r Router
		if got := r.Survivors(nil, &c.group); !slices.Equal(got, c.survivors) || r.Route(&c.group).Held != c.held || r.Holds(&c.group) != c.held {
			t.Errorf("%s: survivors %v, held %v", name, got, r.Holds(&c.group))
		}
		if got := r.Takers(nil, &c.group); !slices.Equal(got, c.takers) {
			t.Errorf("%s: takers %v, want %v", name, got, c.takers)
		}
	}
}
