package mover

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
)

// maxCauses bounds the causes that one outage logs, since a peer's words are part of them.
const maxCauses = 8

// LogState writes the one line that a channel of any kind logs for a change of its state.
func LogState(log *slog.Logger, level slog.Level, channel string, state State, cause string, more ...any) {
	log.Log(context.Background(), level, "channel state", append([]any{"channel", channel, "state", state, "cause", cause}, more...)...)
}

// logState tells why a sender has gone from the state last shown to this one.
func (s *sender) logState(state State) {
	level, cause := slog.LevelInfo, ""
	switch {
	case s.mover.stopped[s.name]:
		cause = "an operator stopped it"
	case s.problem() != "":
		level, cause = slog.LevelWarn, s.problem()
	case state == Inactive && s.ended != nil:
		cause = s.ended.Error()
	case s.shown == Stopped:
		cause = "an operator started it"
	case state == Running:
		cause = fmt.Sprintf("%s at %s takes its messages", s.link.Peer.Name, s.link.Address())
	case s.informs || s.defined != nil && !s.direct():
		cause = "it carries the cluster's records"
	default:
		cause = "it was started, or is needed for messages or demand"
	}
	s.causes = []string{cause}
	if peer := s.status().Peer; peer != "" {
		LogState(s.mover.Log, level, s.name, state, cause, "to", peer)
	} else {
		LogState(s.mover.Log, level, s.name, state, cause)
	}
}

// logCause tells of a new reason for a state that has not changed. Retries that fail in ways already told are silent.
func (s *sender) logCause() {
	if cause := s.problem(); cause != "" && len(s.causes) < maxCauses && !slices.Contains(s.causes, cause) {
		s.causes = append(s.causes, cause)
		s.mover.Log.Warn("channel still down", "channel", s.name, "cause", cause)
	}
}

// logHold tells whether a receiver's connection takes messages.
func (c *incoming) logHold() {
	if c.hold != "" {
		c.logState(Stopped, c.hold)
	} else {
		c.logState(Running, fmt.Sprintf("%s is connected from %s, and may send", c.link.Peer.Name, c.link.Address()))
	}
}

func (c *incoming) logState(state State, cause string) {
	if state != c.shown {
		c.shown = state
		LogState(c.mover.Log, slog.LevelInfo, c.name, state, cause, "from", c.link.Peer.Name)
	}
}

// logUnconnected tells of a stop or a start of a receiver that has no connection to do so.
func (m *Mover) logUnconnected(name string) {
	for key := range m.incoming {
		if key.name == name {
			return
		}
	}
	switch {
	case m.Catalog.Receivers[name] == nil:
	case m.stopped[name]:
		LogState(m.Log, slog.LevelInfo, name, Stopped, "an operator stopped it")
	default:
		LogState(m.Log, slog.LevelInfo, name, Inactive, "an operator started it")
	}
}
