package catalog

import (
	"maps"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

const (
	// TransmitQueue is the name of the default cluster transmission queue.
	TransmitQueue = "SYSTEM.CLUSTER.TRANSMIT.QUEUE"
	// DynamicPrefix starts the name of each queue that an application makes from a model.
	DynamicPrefix = "AMQ."
	// DurablePrefix and TemporaryPrefix start the names of the queues of clients' subscriptions.
	DurablePrefix, TemporaryPrefix = "SUB.D.", "SUB.T."
	// DefinedPrefix starts the name under which a SUB is advertised, and ManagedPrefix that of its queue if it is DESTCLAS(MANAGED).
	DefinedPrefix, ManagedPrefix = "SUB.A.", "SUB.M."
	// TransmitModel is what DEFCLXQ(CHANNEL) makes each channel's queue from.
	TransmitModel = "SYSTEM.CLUSTER.TRANSMIT.MODEL.QUEUE"
	// channelQueuePrefix starts the names of those queues.
	channelQueuePrefix = "SYSTEM.CLUSTER.TRANSMIT."
)

// EndsWithItsMessages reports whether a queue is temporary or a client's subscription. What is sent to one has no use once it has gone.
func EndsWithItsMessages(q *cluster.Queue) bool {
	return q.Temporary || q.Multicast && strings.HasPrefix(q.Name, DurablePrefix)
}

// TransmitQueueFor names a cluster sender's transmission queue: the one whose
// CLCHNAME fits it most closely, or else as DEFCLXQ says. That one may not exist yet.
func (c *Catalog) TransmitQueueFor(channel string) string {
	best, closest := "", -1
	for name, channelPattern := range c.channelPatterns {
		closeness := 2 * (len(channelPattern) - strings.Count(channelPattern, "*"))
		if channelPattern == channel {
			closeness++
		}
		if matchesCLCHNAME(channelPattern, channel) && (closeness > closest || closeness == closest && name < best) {
			best, closest = name, closeness
		}
	}
	switch {
	case best != "":
		return best
	case c.Manager.QueuePerChannel:
		return channelQueuePrefix + channel
	}
	return TransmitQueue
}

// matchesCLCHNAME matches a name against a CLCHNAME, in which each * stands for any characters.
func matchesCLCHNAME(channelPattern, name string) bool {
	// With no delimiter, each character is a word.
	return topic.Split(strings.ReplaceAll(channelPattern, "*", topic.AnyLevels), "").Matcher()(name)
}

// Copy returns the definition of a new local queue with the values of another queue or a model, and some of its own.
func (c *Catalog) Copy(from, name string, values map[mqsc.Attr]string) mqsc.Object {
	now := time.Now()
	date, clock := now.Format(time.DateOnly), now.Format("15.04.05")
	original, _ := c.Object(mqsc.FamilyQueue, from)
	o := original.With(map[mqsc.Attr]string{"CRDATE": date, "CRTIME": clock, "ALTDATE": date, "ALTTIME": clock})
	maps.Copy(o.Values, values)
	o.Kind, o.Name = mqsc.KindQLocal, name
	return o
}
