package simulation

import (
	"net/netip"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/memnet"
)

const (
	listenerPort = 1414
	// instanceStride is how far apart the addresses of one site's instances are.
	instanceStride = 10
)

// network carries UDP between the sites, with the faults that their paths have at the time.
type network struct {
	*memnet.Network

	mu    sync.Mutex
	paths [maxSites][maxSites]path
	// heldUntil has, for a frozen instance, when its packets in either direction go on.
	heldUntil map[netip.Addr]time.Time
}

// path is one direction between two sites.
type path struct {
	latency time.Duration
	// Until cutUntil it drops every packet, and until lossyUntil one in three. Until stalledUntil it holds them.
	cutUntil, lossyUntil, stalledUntil time.Time

	dice dice
}

func newNetwork() *network {
	n := &network{heldUntil: map[netip.Addr]time.Time{}}
	n.Network = memnet.New(n.fate)
	return n
}

func (n *network) fate(from, to netip.Addr) (delay time.Duration, lost bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p, now := &n.paths[siteIndex(from)][siteIndex(to)], time.Now()
	lost = now.Before(p.cutUntil) || now.Before(p.lossyUntil) && p.dice.oneIn(3)
	return max(p.latency, p.stalledUntil.Sub(now), n.heldUntil[from].Sub(now), n.heldUntil[to].Sub(now)), lost
}

// change alters the path from one site to another.
func (n *network) change(from, to *site, alter func(*path)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	alter(&n.paths[from.index][to.index])
}

func (n *network) hold(address netip.Addr, lasts time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.heldUntil[address] = time.Now().Add(lasts)
}

// prolong has a state of a path last for at least so long from now.
func prolong(until *time.Time, lasts time.Duration) {
	if end := time.Now().Add(lasts); end.After(*until) {
		*until = end
	}
}

// instanceAddress is in a range that is kept for examples. It exists only in memory. A plain site has that of its first instance.
func instanceAddress(index, number int) netip.Addr {
	return netip.AddrFrom4([4]byte{192, 0, 2, byte(1 + index + number*instanceStride)})
}

func siteIndex(address netip.Addr) int { return int(address.As4()[3]-1) % instanceStride }
