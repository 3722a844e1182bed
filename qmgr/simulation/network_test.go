package simulation

import (
	"net/netip"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/memnet"
)

const listenerPort = 1414

// network carries UDP between the sites, with the faults that their paths have at the time.
type network struct {
	*memnet.Network

	mu    sync.Mutex
	paths [maxSites][maxSites]path
}

// path is one direction between two sites.
type path struct {
	latency time.Duration
	// Until cutUntil it drops every packet, and until lossyUntil one in three. Until stalledUntil it holds them.
	cutUntil, lossyUntil, stalledUntil time.Time

	dice dice
}

func newNetwork() *network {
	n := &network{}
	n.Network = memnet.New(n.fate)
	return n
}

func (n *network) fate(from, to netip.Addr) (delay time.Duration, lost bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p, now := &n.paths[siteIndex(from)][siteIndex(to)], time.Now()
	lost = now.Before(p.cutUntil) || now.Before(p.lossyUntil) && p.dice.oneIn(3)
	return max(p.latency, p.stalledUntil.Sub(now)), lost
}

// change alters the path from one site to another.
func (n *network) change(from, to *site, alter func(*path)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	alter(&n.paths[from.index][to.index])
}

// prolong has a state of a path last for at least so long from now.
func prolong(until *time.Time, lasts time.Duration) {
	if end := time.Now().Add(lasts); end.After(*until) {
		*until = end
	}
}

// siteAddress is in a range that is kept for examples. It exists only in memory.
func siteAddress(index int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(index + 1)}) }

func siteIndex(address netip.Addr) int { return int(address.As4()[3]) - 1 }
