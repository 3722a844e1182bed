package explain

import (
	"fmt"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

var fullAddresses = map[catalog.WhenFull]string{
	catalog.Fail:  "Its address is at MAXADDRM or MAXADDRB, so puts are refused.",
	catalog.Block: "Its address is at MAXADDRM or MAXADDRB, so producers wait.",
	catalog.Drop:  "Its address is at MAXADDRM or MAXADDRB, so new messages are dropped; DISPLAY QMSTATUS DISCWHY counts them.",
}

// Backlog says why a local queue's messages are still there. Its Why is blank if it has none but those that consumers hold.
func (v *View) Backlog(q *queue.Queue) Diagnosis {
	d, h := v.readyBacklog(q), q.Holds()
	next := max(0, time.Until(h.NextDue)).Round(100 * time.Millisecond)
	// The rules of delivery are the whole reason only if they hold every ready message, or a consumer would otherwise have it.
	if held := whyHeld(q, h); held != "" && (d.Why == "" || d.Why == WhyConsuming || d.Why == WhySelector) {
		d = Diagnosis{Why: held, Advice: heldAdvice[held]}
	}
	// Whatever else is advised comes down to a consumer, which would be the end of a dead letter.
	dead := 0
	if d.Advice != "" && len(d.Commands) == 0 && q.Dead() > 0 {
		dead = q.Dead()
		d.Advice = fmt.Sprintf("A consumer would take the dead letters for good. DISPLAY DEADMSG(%s) gives their reasons; mend those, and then REPLAY QLOCAL(%[1]s).", mqsc.Quoted(q.Definition.Name))
	}
	sentences := []string{d.Explanation}
	say := func(count int, format string, args ...any) {
		if count > 0 {
			sentences = append(sentences, fmt.Sprintf(format, args...))
		}
	}
	say(dead, "Dead letters: %d.", dead)
	say(h.StandingBy, "It is EXCLCONS(YES), so one consumer gets every message; standing by: %d.", h.StandingBy)
	say(h.BehindOwner, "Messages that only the consumer of their group may have: %d.", h.BehindOwner)
	say(h.Retrying, "Messages that wait out a redelivery delay: %d.", h.Retrying)
	say(h.BehindRetry, "Messages that wait for those, being later in their group: %d.", h.BehindRetry)
	say(h.Scheduled, "Messages that are scheduled for later: %d.", h.Scheduled)
	say(h.Scheduled+h.Retrying, "The next is due in %v.", next)
	d.Explanation = strings.TrimSpace(strings.Join(append(sentences, fullAddresses[h.AddressFull]), " "))
	return d
}

var heldAdvice = map[Why]string{
	WhyScheduled:  "siding get --browse lists them.",
	WhyRedelivery: "Find out why the consumer failed; siding get --browse lists the messages.",
	WhyGroup:      "If they do not move, a consumer is stuck; DISPLAY QSTATUS TYPE(HANDLE) lists the consumers. When it leaves, another takes over.",
	WhyExclusive:  "If they do not move, the consumer is stuck; DISPLAY QSTATUS TYPE(HANDLE) lists the consumers. When it leaves, another takes over.",
}

// whyHeld is blank unless the rules of delivery account for all that waits.
func whyHeld(q *queue.Queue, h queue.Holds) Why {
	switch ready := q.Ready(); {
	case h.Retrying > 0 && ready == h.BehindRetry:
		return WhyRedelivery
	case ready == 0 && h.Scheduled > 0:
		return WhyScheduled
	case ready == 0:
		return ""
	case h.StandingBy > 0:
		return WhyExclusive
	case ready == h.BehindOwner+h.BehindRetry:
		return WhyGroup
	}
	return ""
}
