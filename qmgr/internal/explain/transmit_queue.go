package explain

import (
	"cmp"
	"fmt"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// TransmitStatus describes the messages that wait for one destination.
type TransmitStatus struct {
	// Channel and Manager are blank for messages that are held for a consumer. Queue is then their address.
	Channel, Manager, Queue, TransmitQueue string
	// State is the channel's, if there is one.
	State peer.State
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

// Parked reports whether something keeps the messages waiting.
func (s TransmitStatus) Parked() bool { return s.Why != WhySending }

// Transmissions describes each lane that has messages, in no order. It looks at no more than a few of them, and may release the lock.
func (v *View) Transmissions() (all []TransmitStatus) {
	for l := range v.Lanes.AllInSteps() {
		if l.Len() > 0 {
			all = append(all, v.Transmission(l))
		}
	}
	return all
}

// Transmission describes one lane.
func (v *View) Transmission(l *transmit.Lane) TransmitStatus {
	to := l.Destination()
	s := TransmitStatus{
		Queue: to.Queue, Manager: to.Manager,
		Channel: l.Channel(), TransmitQueue: l.TransmitQueue(), Oldest: l.Oldest(), Problem: cmp.Or(v.Reallocation.Stuck(l), l.Refusal().Text),
		Waiting: l.Waiting().Len(), Bound: l.Bound(), InDoubt: l.InDoubt(), Unresolved: l.Unresolved(), Diagnosis: v.diagnoseLane(l),
	}
	if l.Sender() != nil {
		channel := l.Sender().Status()
		s.State, s.Problem, s.NextRetry = channel.State, cmp.Or(channel.Problem, s.Problem), channel.NextRetry
	}
	if s.NextRetry.IsZero() && time.Now().Before(l.RetryAt()) {
		s.NextRetry = l.RetryAt()
	}
	return s
}

// diagnoseLane says why a lane's messages are still on it.
func (v *View) diagnoseLane(l *transmit.Lane) (d Diagnosis) {
	to, stuck := l.Destination(), v.Reallocation.Stuck(l)
	queueName, manager := to.Queue, to.Manager
	say := func(why Why, explanation, advice string) {
		d.Why, d.Explanation, d.Advice = why, explanation, advice
	}
	if manager != "" {
		d.Members = []string{manager}
	}
	switch {
	case l.Unresolved() > 0, l.Removed() && l.InDoubt() > 0:
		say(WhyUnresolved, fmt.Sprintf("Some may or may not have reached %s, which can no longer say.", manager),
			"Send them again, which may repeat some; ACTION(COMMIT) would discard them instead.")
		d.Run(v.Name, "RESOLVE CHANNEL('%s') ACTION(BACKOUT)", l.Channel())
	case stuck != "" && l.Removed():
		say(WhyRemoved, fmt.Sprintf("%s has left the cluster: %s.", manager, stuck), "Give "+v.Name+" a DEADQ that has room for them.")
	case stuck != "" && l.To().Held() && v.isFull(queueName):
		say(WhyFull, fmt.Sprintf("%s on %s is full.", queueName, v.Name), fmt.Sprintf("Get messages from it, or raise its MAXDEPTH by %d or more.", l.Len()))
	case stuck != "":
		say(WhyRefused, "They belong elsewhere now, but cannot move: "+stuck+".", "Put right what refuses them.")
	case l.Removed() || v.Reallocation.Misplaced(l):
		say(WhySending, "They are being routed again.", "")
	case l.To().Held():
		// The transmission queue has other destinations' messages too.
		return v.whyUnwanted(l.Route(), v.selectorAdvice(l.TransmitQueue(), "(those with the destination "+queueName+")"))
	case l.GetDisabled():
		say(WhyDisabled, l.TransmitQueue()+" is GET(DISABLED).", "Enable gets.")
		d.Run(v.Name, "ALTER QLOCAL('%s') GET(ENABLED)", l.TransmitQueue())
	case l.Sender() == nil && l.To().Via != "":
		say(WhyNoChannel, "No channel sends from "+l.To().Via+".", "Define and start an SDR channel with XMITQ("+mqsc.Quoted(l.To().Via)+").")
	case l.Sender() == nil:
		say(WhyNoChannel, manager+" is in none of the clusters of "+v.Name+".", "Have both join one cluster again.")
	case !l.Sender().MayStart() || l.Sender().Tier() != cluster.Available || !v.Channels.Online():
		return v.whyNoOtherInstance(l, v.diagnoseSender(l.Sender(), manager), manager)
	case l.Refusal().Text != "" && l.Refusal().Code == reason.QueueFull && queueName != transmit.PublicationsLane:
		say(WhyFull, fmt.Sprintf("%s on %s is full.", queueName, manager), fmt.Sprintf("Get messages from it, or raise its MAXDEPTH on %s by %d or more.", manager, l.Len()))
	case l.Refusal().Text != "":
		say(WhyRefused, fmt.Sprintf("%s refuses them: %s.", manager, l.Refusal().Text), "Put that right on "+manager+"; they are then sent again.")
	default:
		say(WhySending, "They are on their way.", "")
	}
	return d
}

func (v *View) isFull(name string) bool {
	q := v.Queues.Get(name)
	return q != nil && q.Room() == 0
}

// diagnoseSender says why a sender to a queue manager carries nothing.
func (v *View) diagnoseSender(s *peer.Sender, manager string) Diagnosis {
	d := Diagnosis{Why: WhyStopped, Members: []string{manager}, Advice: "Start the channel."}
	switch {
	case !v.Channels.Online():
		d.Explanation, d.Advice = v.Name+" is isolated, and dials nobody.", "Run it without --isolated."
		return d
	case s.StoppedByOperator():
		d.Explanation = "Channel " + s.Name() + " is stopped."
	case s.Addressless():
		d.Explanation, d.Advice = "Channel "+s.Name()+" has no CONNAME, so it waits for a requester.", "Start the requester at the other end."
		return d
	case !s.MayStart():
		d.Explanation = "Channel " + s.Name() + " has not been started."
	case s.Pause() != "":
		d.Explanation, d.Advice = fmt.Sprintf("%s takes no messages: %s.", manager, s.Pause()), "Put that right on "+manager+"."
		return d
	default:
		d.Why, d.Explanation = WhyUnreachable, fmt.Sprintf("%s cannot be reached over %s.", manager, s.Name())
		d.Advice = fmt.Sprintf("Start %s, or check that it listens at CONNAME('%s').", manager, s.Settings().Conname)
		outage := s.Outage()
		switch {
		case outage.Blocked:
			d.Advice = fmt.Sprintf("A CHLAUTH rule on %s blocks it. Remove the rule or give it a new certificate, or else release these messages.", v.Name)
		case outage.Refused:
			d.Advice = "It answers, but refuses the channel: put right what LASTERR says."
		case outage.Heard != "":
			d.Advice = fmt.Sprintf("%s is running, at %s. Correct its receiver's CONNAME('%s'), or open that port for UDP or TCP.", manager, outage.Heard, outage.Conname)
		}
		if !outage.Exhausted {
			return d
		}
	}
	d.Run(v.Name, "START CHANNEL('%s')", s.Name())
	return d
}

// whyNoOtherInstance adds, to why a lane's channel is down, why its messages do not go to another instance.
func (v *View) whyNoOtherInstance(l *transmit.Lane, down Diagnosis, manager string) Diagnosis {
	r := l.Route()
	if r == nil {
		return down
	}
	rivals := where(r, func(c *cluster.Candidate, _ *route.Profile) bool {
		return c.Member != l.To().Member && !c.PutDisabled && !c.Draining && (c.Local || c.State == cluster.Available)
	})
	dropped, top := v.outranked(r, rivals)
	d, instead := down, ""
	switch {
	case len(rivals) == 0:
		d.Explanation += " No other instance is available."
		return d
	case l.Waiting().Len() == 0:
		d.Why = WhyInDoubt
		d.Explanation += " They were sent, and only it knows whether they arrived."
		d.Advice += fmt.Sprintf(" If it will not return, RESOLVE CHANNEL('%s') ACTION(BACKOUT) routes them again, which may repeat some.", l.Channel())
		return d
	case len(dropped) == len(rivals):
		d, instead = v.diagnoseRank(r, dropped, top), "give the others its rank"
		d.Explanation = fmt.Sprintf("%s %s, and rank holds while a member is down.", down.Explanation, d.Explanation)
		if l.Bound() > 0 {
			instead += ", and release the bound ones"
		}
	case l.Bound() > 0:
		d.Why, d.Commands, instead = WhyBound, nil, "release them"
		d.Explanation += fmt.Sprintf(" %s could take them, but they are bound: by DEFBIND(OPEN), a group or the queue manager's name.", Few(v.hosts(r, rivals)))
	default:
		return d
	}
	if leaving := where(r, func(c *cluster.Candidate, _ *route.Profile) bool { return c.Member == l.To().Member && c.Draining }); len(leaving) > 0 && l.Bound() > 0 {
		d.Advice = fmt.Sprintf("%s is draining. If it is being retired, release them; if not, they go when it is back.", manager)
		d.Commands = nil
		d.Run(v.Name, "RELEASE CLUSQMGR('%s')", manager)
		return d
	}
	// A stop is cheaper to undo than a rank or a binding.
	d.Advice = down.Advice
	if down.Why == WhyStopped {
		d.Commands = down.Commands
		return d
	}
	d.Advice += " If they cannot wait for that, " + instead + "."
	if l.Bound() > 0 {
		d.Run(v.Name, "RELEASE CLUSQMGR('%s')", manager)
	}
	return d
}
