// Package explain answers an operator's questions: what state the channels and members are
// in, why messages wait, and where one would go. The words and the advice are all here.
//
// It has no state and changes none. It reads definitions and counters, never a stored
// message, so an answer costs the same whatever the backlog. Callers hold the queue manager's lock,
// which an answer about every queue or lane releases now and then.
package explain

import (
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/rebalance"
	"github.com/siding-mq/siding/qmgr/internal/retained"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// Reallocation is what is known of the routing again of a lane's messages.
type Reallocation interface {
	// Misplaced reports whether some may belong elsewhere, and Stuck why they cannot move there, or "".
	Misplaced(*transmit.Lane) bool
	Stuck(*transmit.Lane) string
}

// Redistribution is what is known of the moving of a local queue's messages.
type Redistribution interface {
	// Eligible counts those that it looks at.
	Eligible(*queue.Queue) int
	Progress(*queue.Queue) rebalance.Progress
}

// View is a queue manager's parts, for reading.
type View struct {
	// Name and Self are this queue manager's.
	Name           string
	Self           cluster.QMID
	Lock           pace.Locker
	Catalog        *catalog.Catalog
	Queues         *queue.Set
	Directory      *member.Directory
	Routes         *route.Table
	Channels       *peer.Channels
	Lanes          *transmit.Lanes
	Reallocation   Reallocation
	Redistribution Redistribution
	Retained       *retained.Set
	// Publishers has the open producers that publish.
	Publishers map[*PublisherStatus]struct{}
}

func (v *View) nameOf(member cluster.QMID) string {
	if member == v.Self {
		return v.Name
	}
	return v.Directory.NameOf(member)
}
