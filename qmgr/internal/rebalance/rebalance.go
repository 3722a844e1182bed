// Package rebalance moves messages that wait. A Reallocator routes again those on the
// transmission queue, and a Redistributor sends those on local queues to instances with
// consumers, or away from a draining member. An operator can also release bound messages
// and replay dead letters. Package cluster decides who takes a redistributed message.
//
// Nothing here moves a message that is in doubt, and only an operator's word one that is
// bound. A move is one commit, so a crash leaves the message in one place. The work is
// done in steps of bounded size, between which others get the lock.
// Callers hold the queue manager's lock, unless a method says otherwise.
package rebalance

import (
	"log/slog"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// A step of reallocation or redistribution looks at and moves at most this many messages.
const (
	stepLooks = 16 * store.UnitMessages
	stepMoves = store.UnitMessages / 8
)

// Channels is what rebalancing needs of the channels.
type Channels interface {
	// Publish brings this queue manager's own records up to date.
	Publish()
	// RunningTo returns the name of a sender that is running to a member, or "".
	RunningTo(member string) string
}

// Config is what rebalancing works with.
type Config struct {
	// Name and Self are this queue manager's.
	Name      string
	Self      cluster.QMID
	Lock      pace.Locker
	Store     *store.Store
	Catalog   *catalog.Catalog
	Queues    *queue.Set
	Directory *member.Directory
	Routes    *route.Table
	Lanes     *transmit.Lanes
	Channels  Channels
	Log       *slog.Logger
}
