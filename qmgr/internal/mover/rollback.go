package mover

import (
	"fmt"

	"github.com/siding-mq/siding/xmitq"
)

// rollbackCause says why a lane's ends disagree. A restore is not the only way: an
// end forgets its lanes with a member that is removed or replaced, and an operator
// can overrule one. The numbers cannot tell these apart, so each is named.
func rollbackCause(sender, receiver string, stated xmitq.Position, found xmitq.Finding) string {
	switch {
	case found.Lost > 0 && stated.Number == 0:
		return fmt.Sprintf("%s has no record of the lane. If it was restored from an older copy, up to %d messages that it had confirmed may have been lost; if %s was out of the cluster for a time, none was",
			receiver, found.Lost, sender)
	case found.Lost > 0:
		return fmt.Sprintf("%s was restored from an older copy: up to %d messages that it had confirmed may have been lost", receiver, found.Lost)
	case found.Forgotten > 0:
		return fmt.Sprintf("%s has had %d messages that %s has no record of. If %[3]s was restored from an older copy, or RESOLVE CHANNEL backed them out, some may be repeated; if %[1]s was out of the cluster for a time, none is",
			receiver, found.Forgotten, sender)
	}
	return fmt.Sprintf("%s or %s was restored from an older copy", sender, receiver)
}
