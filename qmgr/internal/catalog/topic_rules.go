package catalog

import (
	"maps"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
)

// baseSettings are what holds where no TOPIC says.
var baseSettings = map[mqsc.Attr]string{
	"PUB": "ENABLED", "SUB": "ENABLED", "DURSUB": "YES", "DEFPSIST": "NO", "DEFPRTY": "0", "CAPEXPRY": "NOLIMIT",
	"PMSGDLV": "ALLDUR", "NPMSGDLV": "ALLAVAIL", "USEDLQ": "YES", "PUBSCOPE": "ALL", "SUBSCOPE": "ALL",
	"CLUSTER": "", "MDURMDL": "", "MNDURMDL": "",
}

// TopicRules is what the TOPIC objects at and above a topic string come to.
type TopicRules struct {
	// Covered means that one of them is not the base.
	Covered bool
	// Governed means that the string is Covered, or that the base has been given settings. Otherwise
	// a multicast queue takes publications as it takes any put, and only the SUBs follow these rules.
	Governed bool
	// BlockedAt is the length of the longest string at or above this one whose TOPIC is WILDCARD(BLOCK).
	BlockedAt int
	// Settings has each inherited attribute, as MQSC spells it. The caller must not change them.
	Settings map[mqsc.Attr]string

	PublishDisabled, SubscribeDisabled, DurableDisabled bool
	// PublishesLocally and SubscribesLocally are PUBSCOPE(QMGR) and SUBSCOPE(QMGR).
	PublishesLocally, SubscribesLocally bool
	UsesDeadQueue                       bool
	Cluster                             string
	DurableModel, TemporaryModel        string
	// Defaults has DEFPRTY and DEFPSIST, and LongestLife is CAPEXPRY or zero.
	Defaults    cluster.Queue
	LongestLife time.Duration

	persistent, nonPersistent string
}

// ungoverned are the rules where no TOPIC has anything to say.
var ungoverned = rulesOf(baseSettings)

// Rules returns those of a topic string, which the caller must not change. They follow no later definition.
func (t *Topics) Rules(text string) *TopicRules {
	var settings map[mqsc.Attr]string
	covered, blockedAt := false, 0
	for _, o := range t.above(text) {
		covered = o.Name != BaseTopic
		if settings == nil && (covered || setsAny(o)) {
			settings = maps.Clone(baseSettings)
		}
		for attr := range settings {
			if sets(o, attr) {
				settings[attr] = o.Text(attr)
			}
		}
		if at, _ := stringOf(o); o.Text("WILDCARD") == "BLOCK" {
			blockedAt = len(at)
		}
	}
	if settings == nil {
		return ungoverned
	}
	r := rulesOf(settings)
	r.Covered, r.Governed, r.BlockedAt = covered, true, blockedAt
	return r
}

func sets(o mqsc.Object, attr mqsc.Attr) bool {
	return o.Text(attr) != "" && o.Text(attr) != "ASPARENT"
}

func setsAny(o mqsc.Object) bool {
	for attr := range o.Values {
		if _, inherited := baseSettings[attr]; inherited && sets(o, attr) {
			return true
		}
	}
	return false
}

func rulesOf(settings map[mqsc.Attr]string) *TopicRules {
	o := mqsc.Object{Values: settings}
	return &TopicRules{
		Settings:          settings,
		PublishDisabled:   o.Text("PUB") == "DISABLED",
		SubscribeDisabled: o.Text("SUB") == "DISABLED",
		DurableDisabled:   o.Text("DURSUB") == "NO",
		PublishesLocally:  o.Text("PUBSCOPE") == "QMGR",
		SubscribesLocally: o.Text("SUBSCOPE") == "QMGR",
		UsesDeadQueue:     o.Text("USEDLQ") == "YES",
		Cluster:           o.Text("CLUSTER"),
		DurableModel:      o.Text("MDURMDL"),
		TemporaryModel:    o.Text("MNDURMDL"),
		// The values may be another member's.
		Defaults:      cluster.Queue{DefaultPriority: uint8(min(9, max(0, o.Int("DEFPRTY")))), DefaultPersistent: o.Text("DEFPSIST") == "YES"},
		LongestLife:   max(0, tenths(o.Text("CAPEXPRY"))),
		persistent:    o.Text("PMSGDLV"),
		nonPersistent: o.Text("NPMSGDLV"),
	}
}

// Requires reports whether a publication fails if one subscription cannot take its copy.
func (r *TopicRules) Requires(persistentMessage, durableSubscription bool) bool {
	who := r.nonPersistent
	if persistentMessage {
		who = r.persistent
	}
	return who == "ALL" || who == "ALLDUR" && durableSubscription
}
