package cluster

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed. Pass -rapid.seed=N to explore further.
func TestMain(m *testing.M) {
	if err := cmp.Or(flag.Set("rapid.seed", "1414"), flag.Set("rapid.checks", "500")); err != nil {
		panic(err)
	}
	m.Run()
}

// anyGroup draws from few values, so that ties reach the late steps.
func anyGroup(t *rapid.T) *Group {
	level := rapid.SampledFrom([]uint8{0, 0, 0, 0, 9})
	rarely := rapid.SampledFrom([]bool{false, false, false, false, false, true})
	g := &Group{Name: "Q", UseLocal: rarely.Draw(t, "use local")}
	for member := range rapid.IntRange(0, 6).Draw(t, "members") {
		instance := Candidate{
			Member: QMID(fmt.Sprint("QM", member)), Queue: "Q",
			Local:       member == 0 && rapid.Bool().Draw(t, "local"),
			PutDisabled: rarely.Draw(t, "disabled"), Suspended: rarely.Draw(t, "suspended"),
			QueueRank: level.Draw(t, "queue rank"), QueuePriority: level.Draw(t, "queue priority"),
		}
		for channel := range rapid.IntRange(1, 2-int(point(instance.Local))).Draw(t, "channels") {
			c := instance
			c.Channel = fmt.Sprint(c.Member, ".", channel)
			c.State = rapid.SampledFrom([]Tier{Available, Available, Retrying, Stopped}).Draw(t, "state")
			c.ChannelRank, c.ChannelPriority = level.Draw(t, "channel rank"), level.Draw(t, "channel priority")
			c.NetPriority, c.Weight = level.Draw(t, "net priority"), rapid.Uint8Range(1, 99).Draw(t, "weight")
			g.Candidates = append(g.Candidates, c)
		}
	}
	return g
}

func TestNoMessageGoesToAnOutrankedInstance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGroup(t)
		g.MaxChannels = rapid.IntRange(0, 3).Draw(t, "CLWLMRUC")
		eligible := slices.DeleteFunc(slices.Clone(g.Candidates), func(c Candidate) bool { return c.PutDisabled })
		var r Router
		for range 20 {
			choice := r.Route(g).Choice
			if (choice < 0) != (len(eligible) == 0) {
				t.Fatalf("choice is %d with %d eligible", choice, len(eligible))
			}
			if choice < 0 {
				return
			}
			chosen := g.Candidates[choice]
			if chosen.PutDisabled {
				t.Fatalf("chose %+v, which is put-disabled", chosen)
			}
			if g.UseLocal && eligible[0].Local {
				if !chosen.Local {
					t.Fatalf("chose %+v over the local instance", chosen)
				}
				continue
			}
			for _, c := range eligible {
				if cmp.Or(cmp.Compare(c.ChannelRank, chosen.ChannelRank), cmp.Compare(c.QueueRank, chosen.QueueRank)) > 0 {
					t.Fatalf("chose %+v, which %+v outranks", chosen, c)
				}
			}
		}
	})
}

func TestAnyRunOfSumOfWeightsSplitsExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, want, sum := among(), split{}, 0
		for i, w := range rapid.SliceOfN(rapid.Uint8Range(1, 99), 1, 8).Draw(t, "weights") {
			name := fmt.Sprint("QM", i)
			g.Candidates = append(g.Candidates, via(name, weight(w)))
			want[name] = int(w)
			sum += int(w)
		}
		var r Router
		sequence(&r, g, rapid.IntRange(0, 2*sum).Draw(t, "earlier puts"))
		if got := count(sequence(&r, g, sum)); !maps.Equal(got, want) {
			t.Fatalf("split is %v, want %v", got, want)
		}
	})
}

func TestSurvivorsAreThoseThatGetMessagesAndAskingCostsNoTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGroup(t)
		var asked, unasked Router
		want := asked.Survivors(nil, g)
		sum := 0
		for _, i := range want {
			sum += int(g.Candidates[i].Weight)
		}
		used := map[int]bool{}
		for range sum {
			asked.Survivors(nil, g)
			choice := asked.Route(g).Choice
			if other := unasked.Route(g).Choice; other != choice {
				t.Fatalf("asking changed the choice from %d to %d", other, choice)
			}
			used[choice] = true
		}
		if got := slices.Sorted(maps.Keys(used)); !slices.Equal(got, want) {
			t.Fatalf("messages went to %v, but the survivors are %v", got, want)
		}
	})
}
