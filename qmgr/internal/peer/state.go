package peer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
)

// State is a channel's STATUS.
type State string

// The states.
const (
	Inactive State = "INACTIVE"
	Binding  State = "BINDING"
	Running  State = "RUNNING"
	Retrying State = "RETRYING"
	Stopped  State = "STOPPED"
)

func (s State) tier() cluster.Tier {
	switch s {
	case Stopped:
		return cluster.Stopped
	case Retrying:
		return cluster.Retrying
	}
	return cluster.Available
}

// maxCauses bounds the causes that one outage logs, since a peer's words are part of them.
const maxCauses = 8

// LogState writes the one line that a channel of any kind logs for a change of its state.
func LogState(log *slog.Logger, level slog.Level, channel string, state State, cause string, more ...any) {
	log.Log(context.Background(), level, "channel state", append([]any{"channel", channel, "state", state, "cause", cause}, more...)...)
}

// logState tells why a sender has gone from the state last announced to this one.
func (s *Sender) logState(state State, disconnected error) {
	level, cause := slog.LevelInfo, ""
	switch {
	case s.StoppedByOperator():
		cause = "an operator stopped it"
	case s.problem() != "":
		level, cause = slog.LevelWarn, s.problem()
	case state == Inactive && disconnected != nil:
		cause = disconnected.Error()
	case s.announced == Stopped && s.channels.senders[s.name] != s:
		cause = errChannelGone.Error()
	case s.announced == Stopped:
		cause = "an operator started it"
	case state == Running:
		cause = fmt.Sprintf("%s at %s takes its messages", s.link.Peer.Name, whereIs(s.link))
	case s.toRepository || s.defined != nil && !s.Direct():
		cause = "it carries the cluster's records"
	default:
		cause = "it was started, or is needed for messages or demand"
	}
	s.loggedCauses = []string{cause}
	s.tellState(state, cause, disconnected)
	if peer := s.peerName(); peer != "" {
		LogState(s.channels.config.Log, level, s.name, state, cause, "to", peer)
	} else {
		LogState(s.channels.config.Log, level, s.name, state, cause)
	}
}

// whereIs returns a peer's address, with the transport if that is not the usual one.
func whereIs(link *channel.Link) string {
	if link.Transport() == "UDP" {
		return link.Address()
	}
	return link.Address() + " by " + link.Transport()
}

// logNewCause tells of a new reason for a state that has not changed. Retries that fail in ways already told are silent.
func (s *Sender) logNewCause() {
	if cause := s.problem(); cause != "" && len(s.loggedCauses) < maxCauses && !slices.Contains(s.loggedCauses, cause) {
		s.loggedCauses = append(s.loggedCauses, cause)
		s.channels.config.Log.Warn("channel still down", "channel", s.name, "cause", cause)
	}
}

// logPause tells whether a receiver takes messages.
func (r *Receiver) logPause() {
	if r.pause != "" {
		r.logState(Stopped, r.pause)
	} else {
		r.logState(Running, fmt.Sprintf("%s is connected from %s, and may send", r.link.Peer.Name, whereIs(r.link)))
	}
}

func (r *Receiver) logState(state State, cause string) {
	if state != r.logged {
		r.tellState(state, cause)
		r.logged = state
		LogState(r.channels.config.Log, slog.LevelInfo, r.name, state, cause, "from", r.link.Peer.Name)
	}
}

// logUnconnected tells of a stop or a start of a receiver channel that has no connection to do so.
func (c *Channels) logUnconnected(name string) {
	switch {
	case c.config.Catalog.Receivers[name] == nil || c.isConnected(name):
	case c.stopped[name]:
		LogState(c.config.Log, slog.LevelInfo, name, Stopped, "an operator stopped it")
		c.tell(Transition{Turn: StoppedByUser, Channel: name, Cause: "an operator stopped it"})
	default:
		LogState(c.config.Log, slog.LevelInfo, name, Inactive, "an operator started it")
	}
}
