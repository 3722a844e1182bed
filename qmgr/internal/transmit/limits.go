package transmit

import "github.com/siding-mq/siding/qmgr/internal/budget"

const (
	// maxLanes bounds the destinations that messages wait for.
	maxLanes = 1 << 16

	// One step of Tend visits so many lanes, and disposes of so many messages.
	stepLanes    = 256
	stepMessages = 1024

	// sendingChannelBytes keeps a link busy. More would only interleave the lanes' batches, and delay them all.
	sendingChannelBytes = 1 << 20
)

// limits are the bounds that follow from the memory budget.
type limits struct {
	// sending and receiving are the open streams of all channels together.
	sending, receiving streamLimit
	// idleLanes is how many lanes with nothing on them are kept, for the sake of noticing a restore.
	idleLanes int
}

// streamLimit is a number of streams that channels share.
type streamLimit struct{ total, leastPerChannel int }

// limitsFor gives 1,024 streams for sending, twice that for receiving, and 16,384 idle lanes, unless memory is short.
func limitsFor(sizes budget.Sizes) limits {
	sending, receiving := max(1, sizes.LanesSending/(64<<10)), max(1, sizes.LanesReceiving/(32<<10))
	return limits{
		sending:   streamLimit{sending, max(1, sending/64)},
		receiving: streamLimit{receiving, max(1, receiving/128)},
		idleLanes: sizes.LanesSending / (4 << 10),
	}
}

// share returns how many streams one of some channels may have: an equal part, or more if the others leave it.
func (l streamLimit) share(channels, othersHave int) int {
	return max(l.leastPerChannel, l.total/max(1, channels), l.total-othersHave)
}
