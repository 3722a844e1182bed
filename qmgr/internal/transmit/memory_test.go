package transmit

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/siding-mq/siding/channel"
)

func isGranted(l *loan) bool { return l.waiting == nil }

func TestAPoolKeepsToItsLimitAndLeavesNobodyWaitingForEver(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		p, links := &pool{limit: 100, channelLimit: 100}, []*channel.Link{{}, {}, {}, {}}
		var loans []*loan
		for range 300 {
			if i := random.IntN(2*len(loans) + 1); i < len(loans) {
				loans[i].repay()
				loans = slices.Delete(loans, i, i+1)
			} else {
				l, _ := p.ask(links[random.IntN(len(links))], 1+random.IntN(1<<random.IntN(8)), purpose(random.IntN(2)))
				loans = append(loans, l)
			}
			loans = slices.DeleteFunc(loans, func(l *loan) bool { return l.borrower == nil })
			granted, bytes := 0, 0
			for _, l := range loans {
				if isGranted(l) {
					granted, bytes = granted+1, bytes+l.bytes
				}
			}
			if bytes != p.lent || granted > 1 && bytes > p.limit || granted == 0 && len(loans) > 0 {
				t.Fatalf("seed %d: %d of %d loans are granted, with %d bytes, and the pool counts %d", seed, granted, len(loans), bytes, p.lent)
			}
		}
		repay(loans)
		if p.lent != 0 || len(p.borrowers) != 0 || p.turns.Len() != 0 {
			t.Fatalf("seed %d: %d bytes and %d borrowers are left", seed, p.lent, len(p.borrowers))
		}
	}
}

func TestChannelsTakeTurnsAtAPool(t *testing.T) {
	p, greedy, modest := &pool{limit: 100, channelLimit: 100}, &channel.Link{}, &channel.Link{}
	var loans []*loan
	for range 50 {
		l, _ := p.ask(greedy, 10, forBatch)
		loans = append(loans, l)
	}
	if l, _ := p.ask(modest, 50, forBatch); !isGranted(l) {
		t.Fatalf("one channel has left only %d of 100 for another", p.limit-p.lent)
	} else {
		l.repay()
	}
	// One that needs the whole pool gets it when what was lent before has come back, and the next turn with it.
	whole, _ := p.ask(modest, 500, forBatch)
	repaid := 0
	for ; !isGranted(whole); repaid++ {
		loans[repaid].repay()
	}
	if repaid > 6 {
		t.Errorf("it waited for %d of the other channel's loans", repaid)
	}
}
