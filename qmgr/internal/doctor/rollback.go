package doctor

import (
	"fmt"
	"strings"
	"time"
)

// rollbacks finds the receivers that may have lost messages, until an operator says that it has been dealt with.
func (e *examination) rollbacks() {
	uncleared, _ := e.Lanes.Rollbacks()
	for _, r := range uncleared {
		f := e.find("rollback", Problem, "At %s, %s found that messages which it had sent to %s may be lost. For %s: %s.",
			r.Found.UTC().Format(time.RFC3339), e.name, r.Peer, r.Queues[0], r.Cause)
		if r.Lanes > 1 {
			f.Explanation += fmt.Sprintf(" It has been found %d times, for %s in all, on queues such as %s.", r.Lanes, messages(int(r.Lost)), strings.Join(r.Queues, ", "))
		}
		f.Members = append(f.Members, r.Peer)
		f.Advice = "Have the applications check what they sent, and send again what is missing. Then clear this finding."
		f.Run(e.name, "CLEAR ROLLBACK('%s')", r.Peer)
	}
}
