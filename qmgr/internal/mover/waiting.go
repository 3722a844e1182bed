package mover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// TransmitStatus describes the messages that wait for one destination.
type TransmitStatus struct {
	// Channel and Manager are blank for messages that are held for a consumer. Queue is then their address.
	Channel, Manager, Queue, TransmitQueue string
	// State is the channel's, if there is one.
	State State
	// Waiting messages have not been sent, and Bound ones are among them. InDoubt
	// ones await the receiver's word, and Unresolved ones an operator's.
	Waiting, Bound, InDoubt, Unresolved int
	Oldest, NextRetry                   time.Time
	// Problem is the last error of the channel, or the receiver's last refusal.
	Problem string
	Diagnosis
}

// Total counts the messages, in any state.
func (s TransmitStatus) Total() int { return s.Waiting + s.InDoubt + s.Unresolved }

// Parked reports whether something holds the messages up.
func (s TransmitStatus) Parked() bool { return s.Why != WhySending }

// Transmissions describes each lane that holds messages, by channel and queue. It looks at no more than a few of them.
func (m *Mover) Transmissions() (all []TransmitStatus) {
	for _, l := range m.lanes {
		if l.Len() > 0 {
			all = append(all, l.status())
		}
	}
	slices.SortFunc(all, func(a, b TransmitStatus) int {
		return cmp.Or(cmp.Compare(a.Channel, b.Channel), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Manager, b.Manager))
	})
	return all
}

// Oldest returns when the oldest message on a transmission queue was put, or zero if it has none.
func (m *Mover) Oldest(transmit string) (since time.Time) {
	for _, l := range m.lanes {
		if l.transmit == transmit {
			since = xmitq.Earlier(since, l.Oldest())
		}
	}
	return since
}

func (l *lane) status() TransmitStatus {
	s := TransmitStatus{
		Channel: l.Channel, TransmitQueue: l.transmit, Oldest: l.Oldest(), Problem: cmp.Or(l.stuck, l.problem),
		Waiting: l.Waiting.Len(), Bound: l.Bound(), InDoubt: l.InDoubt(), Unresolved: l.Unresolved(), Diagnosis: l.diagnose(),
	}
	s.Queue, s.Manager = l.destination()
	if l.sender != nil {
		s.State, s.Problem = l.sender.state(), cmp.Or(l.sender.problem(), s.Problem)
		if f := l.sender.failure; f != nil {
			s.NextRetry = f.Next
		}
	}
	if s.NextRetry.IsZero() && time.Now().Before(l.retryAt) {
		s.NextRetry = l.retryAt
	}
	return s
}

// destination returns the names of the queue and queue manager that the lane leads to, or of the address that it holds messages for.
func (l *lane) destination() (queueName, manager string) {
	switch {
	case l.Via != "":
		queueName, manager, _ = strings.Cut(l.Queue, "@")
		return queueName, manager
	case !l.held():
		return l.Queue, l.mover.nameOf(l.Member)
	}
	if r := l.route(); r != nil {
		return r.Target.String(), ""
	}
	return l.Queue, ""
}

// route returns what the lane's messages are routed by or, if they are all bound, would be. It may be nil.
func (l *lane) route() *Route {
	m := l.mover
	if ids := slices.Sorted(maps.Keys(l.Waiting.Targets())); len(ids) > 0 {
		return m.route(m.targets.byID[ids[0]])
	}
	for _, a := range m.remote(l.Queue) {
		if a.record.Member == l.Member && a.queue.Name == l.Queue {
			return m.route(groupOf(&a.queue))
		}
	}
	return nil
}

func (l *lane) diagnose() (d Diagnosis) {
	m := l.mover
	queueName, manager := l.destination()
	say := func(why Why, explanation, advice string) {
		d.Why, d.Explanation, d.Advice = why, explanation, advice
	}
	if manager != "" {
		d.Members = []string{manager}
	}
	switch {
	case l.Unresolved() > 0, l.removed && l.InDoubt() > 0:
		say(WhyUnresolved, fmt.Sprintf("Some may or may not have reached %s, which can no longer say.", manager),
			"Send them again, which may repeat some; ACTION(COMMIT) would discard them instead.")
		d.Run(m.Self.Name, "RESOLVE CHANNEL('%s') ACTION(BACKOUT)", l.Channel)
	case l.stuck != "" && l.removed:
		say(WhyRemoved, fmt.Sprintf("%s has left the cluster: %s.", manager, l.stuck), "Give "+m.Self.Name+" a DEADQ that has room for them.")
	case l.stuck != "":
		say(WhyRefused, "They belong elsewhere now, but cannot move: "+l.stuck+".", "Put right what refuses them.")
	case l.removed || l.strayed():
		say(WhySending, "They are being routed again.", "")
	case l.held():
		// The transmission queue has other destinations' messages too.
		return m.unwanted(l.route(), m.compareAdvice(l.transmit, "(those with the destination "+queueName+")"))
	case l.getDisabled():
		say(WhyDisabled, l.transmit+" is GET(DISABLED).", "Enable gets.")
		d.Run(m.Self.Name, "ALTER QLOCAL('%s') GET(ENABLED)", l.transmit)
	case l.sender == nil && l.Via != "":
		say(WhyNoChannel, "No channel sends from "+l.Via+".", "Define and start an SDR channel with XMITQ("+l.Via+").")
	case l.sender == nil:
		say(WhyNoChannel, manager+" is in none of the clusters of "+m.Self.Name+".", "Have both join one cluster again.")
	case !l.sender.mayStart() || l.sender.tier() != cluster.Available || !m.online:
		return l.cutOff(l.sender.diagnose(manager), manager)
	case l.problem != "" && l.refusal == reason.QueueFull:
		say(WhyFull, fmt.Sprintf("%s on %s is full.", queueName, manager), fmt.Sprintf("Get messages from it, or raise its MAXDEPTH on %s by %d or more.", manager, l.Len()))
	case l.problem != "":
		say(WhyRefused, fmt.Sprintf("%s refuses them: %s.", manager, l.problem), "Put that right on "+manager+"; they are then sent again.")
	default:
		say(WhySending, "They are on their way.", "")
	}
	return d
}

// diagnose says why a sender to a queue manager carries nothing.
func (s *sender) diagnose(manager string) Diagnosis {
	m := s.mover
	d := Diagnosis{Why: WhyStopped, Members: []string{manager}, Advice: "Start the channel."}
	switch {
	case !m.online:
		d.Explanation, d.Advice = m.Self.Name+" is isolated, and dials nobody.", "Run it without --isolated."
		return d
	case m.stopped[s.name]:
		d.Explanation = "Channel " + s.name + " is stopped."
	case s.addressless():
		d.Explanation, d.Advice = "Channel "+s.name+" has no CONNAME, so it waits for a requester.", "Start the requester at the other end."
		return d
	case !s.mayStart():
		d.Explanation = "Channel " + s.name + " has not been started."
	case s.held != "":
		d.Explanation, d.Advice = fmt.Sprintf("%s takes no messages: %s.", manager, s.held), "Put that right on "+manager+"."
		return d
	default:
		d.Why, d.Explanation = WhyUnreachable, fmt.Sprintf("%s cannot be reached over %s.", manager, s.name)
		d.Advice = fmt.Sprintf("Start %s, or check that it listens at CONNAME('%s').", manager, s.settings().Conname)
		if s.failure != nil {
			if o := s.outage(s.failure.Cause); o.Refused {
				d.Advice = "It answers, but refuses the channel: put right what LASTERR says."
			} else if o.Heard != "" {
				d.Advice = fmt.Sprintf("%s is running, at %s. Correct its receiver's CONNAME('%s'), or open that UDP port.", manager, o.Heard, o.Conname)
			}
		}
		if !s.exhausted() {
			return d
		}
	}
	d.Run(m.Self.Name, "START CHANNEL('%s')", s.name)
	return d
}

// cutOff adds, to why a lane's channel is down, why its messages do not go to another instance.
func (l *lane) cutOff(down Diagnosis, manager string) Diagnosis {
	m, r := l.mover, l.route()
	if r == nil {
		return down
	}
	rivals := r.where(func(c *cluster.Candidate, _ *instance) bool {
		return c.Member != l.Member && !c.PutDisabled && !c.Draining && (c.Local || c.State == cluster.Available)
	})
	dropped, top := m.outranked(r, rivals)
	d, instead := down, ""
	switch {
	case len(rivals) == 0:
		d.Explanation += " No other instance is available."
		return d
	case l.Waiting.Len() == 0:
		d.Why = WhyInDoubt
		d.Explanation += " They were sent, and only it knows whether they arrived."
		d.Advice += fmt.Sprintf(" If it will not return, RESOLVE CHANNEL('%s') ACTION(BACKOUT) routes them again, which may repeat some.", l.Channel)
		return d
	case len(dropped) == len(rivals):
		d, instead = m.fenced(r, dropped, top), "give the others its rank"
		d.Explanation = fmt.Sprintf("%s %s, and rank holds while a member is down.", down.Explanation, d.Explanation)
		if l.Bound() > 0 {
			instead += ", and release the bound ones"
		}
	case l.Bound() > 0:
		d.Why, d.Commands, instead = WhyBound, nil, "release them"
		d.Explanation += fmt.Sprintf(" %s could take them, but they are bound: by DEFBIND(OPEN), a group or the queue manager's name.", Few(m.hosts(r, rivals)))
	default:
		return d
	}
	if leaving := r.where(func(c *cluster.Candidate, _ *instance) bool { return c.Member == l.Member && c.Draining }); len(leaving) > 0 && l.Bound() > 0 {
		d.Advice = fmt.Sprintf("%s is draining. If it is being retired, release them; if not, they go when it is back.", manager)
		d.Commands = nil
		d.Run(m.Self.Name, "RELEASE CLUSQMGR('%s')", manager)
		return d
	}
	// A stop is cheaper to undo than a rank or a binding.
	if d.Advice = down.Advice; down.Why == WhyStopped {
		d.Commands = down.Commands
		return d
	}
	d.Advice += " If they cannot wait for that, " + instead + "."
	if l.Bound() > 0 {
		d.Run(m.Self.Name, "RELEASE CLUSQMGR('%s')", manager)
	}
	return d
}

// unwanted says why no consumer elsewhere gets a route's messages.
func (m *Mover) unwanted(r *Route, compareAdvice string) Diagnosis {
	consumed := r.where(func(c *cluster.Candidate, in *instance) bool { return !c.Local && !c.PutDisabled && in.want.any() })
	dropped, top := m.outranked(r, consumed)
	switch {
	case len(consumed) > len(dropped):
		consumed = slices.DeleteFunc(consumed, func(i int) bool { return slices.Contains(dropped, i) })
		d := Diagnosis{Why: WhySelector, Members: m.hosts(r, consumed), Advice: compareAdvice}
		if selectors := r.selectorsOf(consumed); len(selectors) > 0 {
			d.Explanation = fmt.Sprintf("The consumers on %s select only %s, which none of them matches.", Few(d.Members), fewSelectors(selectors))
		} else {
			d.Explanation = fmt.Sprintf("There are consumers on %s, but the messages do not pass the FILTER there.", Few(d.Members))
		}
		return d
	case len(dropped) > 0:
		d := m.fenced(r, dropped, top)
		d.Explanation += ", and only the outranked have consumers."
		d.Advice = "Start a consumer on " + d.Members[0] + ", or give the others its rank."
		return d
	}
	hosts := m.hosts(r, r.where(func(c *cluster.Candidate, _ *instance) bool { return !c.Local }))
	d := Diagnosis{Why: WhyNoConsumer, Members: hosts, Explanation: "No consumer is known on " + Few(hosts) + ".", Advice: "Start a consumer on one of those."}
	if len(hosts) == 0 {
		d.Explanation, d.Advice = "No member hosts "+r.Target.String()+" any more.", "Define it again, in the cluster."
	}
	if down := r.where(func(c *cluster.Candidate, _ *instance) bool { return !c.Local && c.State != cluster.Available }); len(down) > 0 {
		d.Explanation += " No channel runs to " + Few(m.hosts(r, down)) + "."
	}
	return d
}

// compareAdvice ends with how to pick the message out.
func (m *Mover) compareAdvice(queueName, which string) string {
	return fmt.Sprintf("Correct the selector, or start another consumer. To see a message's properties: siding get %s %s --browse --json %s", m.Self.Name, queueName, which)
}
