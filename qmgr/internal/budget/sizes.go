// Package budget shares out a queue manager's memory among the parts that hold messages, and its file descriptors among the front doors.
//
// Each budget is for the whole queue manager, however many connections, queues and lanes it has.
// Together they take under half of the memory limit. The rest is for Badger, for the order of
// the backlog, for a message that is larger than its budget, and for garbage.
package budget

const mebibyte = 1 << 20

// Sizes are the budgets, in bytes.
type Sizes struct {
	// Cache is for copies of stored bodies, which spare a prompt consumer the disk.
	Cache int
	// NonPersistent is for the non-persistent bodies that skip the disk.
	NonPersistent int
	// Arriving is for messages of which clients have sent only a part.
	Arriving int
	// SmallPuts and LargePuts are for whole messages that clients have put and that are not yet safe.
	SmallPuts, LargePuts int
	// LanesSending is for the bodies that all lanes together have read and not yet sent.
	LanesSending int
	// LanesReceiving is for what all lanes together have received and not yet stored.
	LanesReceiving int
}

// For returns the budgets of a queue manager that may use so many bytes of memory. Zero means that there is no limit.
func For(limitBytes int64) Sizes {
	share := func(divisor, mostMebibytes int64) int {
		if limitBytes <= 0 {
			return int(mostMebibytes * mebibyte)
		}
		return int(min(limitBytes/divisor, mostMebibytes*mebibyte))
	}
	return Sizes{
		Cache:          share(32, 32),
		NonPersistent:  share(8, 128),
		Arriving:       share(16, 128),
		SmallPuts:      share(32, 32),
		LargePuts:      share(16, 64),
		LanesSending:   share(16, 64),
		LanesReceiving: share(16, 64),
	}
}
