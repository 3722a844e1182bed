package simulation

import (
	"fmt"
	"strings"
)

// happening is a fault, or a path through the product that only some histories take.
type happening int

const (
	committed happening = iota
	slowCommit
	crashedBeforeCommit
	crashedAfterCommit
	crashedBetweenCommits
	stopped
	confirmationLost
	confirmationLate
	partitioned
	badPath
	rebuilt
	restored
	reranked
	putsDisabled
	drainBegun
	consumerCame
	consumerWent
	unitCommitted
	gotAndPut
	rolledBack
	unitCutShort
	selected
	groupKept
	groupTravelled
	groupMoved
	multicastCopy
	multicastShared
	crossedTogether
	heldForSubscriber
	passedToDestination
	streamedOnArrival
	diverted
	refusedAsFull
	refusedAsDisabled
	refusedForMemory
	laneRetired
	awaitedDemand
	foundArrived
	expiredOnArrival
	takenBack
	rollbackFound
	rerouted
	redistributed
	drainedAway
	returnedHome
	handedOver
	resolved
	sentAgain
	sentAgainThoughStored
	// These need a replicated member.
	elected
	leaderOutdated
	instanceKilled
	instanceLostPower
	allLostPower
	instanceStopped
	instanceFrozen
	diskStalled
	instancesSplit
	instanceWiped
	instanceDamaged
	leadHandedOver
	converted
	recovered
	rescued
	recoveredWithLoss
	instanceSuperseded
	refilled
	laggardRefilled
	logCut
	struckDuringRefill
	struckDuringForming
	statesCompared
	happenings
)

var happeningNames = [happenings]string{
	committed:             "commits during storms",
	slowCommit:            "slow commits",
	crashedBeforeCommit:   "crashes just before a commit",
	crashedAfterCommit:    "crashes just after a commit",
	crashedBetweenCommits: "crashes at other times",
	stopped:               "clean stops",
	confirmationLost:      "lost confirmations",
	confirmationLate:      "late confirmations",
	partitioned:           "one-way partitions",
	badPath:               "spells of loss or delay",
	rebuilt:               "members rebuilt",
	restored:              "members restored",
	reranked:              "changes of rank",
	putsDisabled:          "queues put-disabled",
	drainBegun:            "drains",
	consumerCame:          "consumers that came",
	consumerWent:          "consumers that went",
	unitCommitted:         "units of work committed",
	gotAndPut:             "units of work with a get and a put",
	unitCutShort:          "crashes during the commit of a unit of work",
	rolledBack:            "units of work rolled back",
	selected:              "deliveries by a selector",
	groupKept:             "messages that followed their group",
	groupMoved:            "messages that moved with their stranded group",
	groupTravelled:        "messages that followed their group to another member",
	multicastCopy:         "multicast copies",
	multicastShared:       "multicast puts with two copies",
	crossedTogether:       "publications that crossed as one for several subscribers",
	heldForSubscriber:     "publications that arrived and waited for a subscriber's room",
	passedToDestination:   "publications that arrived and went on to a SUB's DEST",
	streamedOnArrival:     "copies for a STREAMQ of what came over a channel",
	diverted:              "copies made by a divert",
	refusedAsFull:         "refusals by a full queue",
	refusedAsDisabled:     "refusals by a disabled queue",
	refusedForMemory:      "refusals for want of memory",
	laneRetired:           "lanes forgotten by their receivers",
	awaitedDemand:         "messages that waited for a consumer anywhere",
	foundArrived:          "messages in doubt found to have arrived",
	expiredOnArrival:      "messages that expired as they arrived",
	takenBack:             "messages in doubt taken back and sent again",
	rollbackFound:         "rollbacks found",
	rerouted:              "messages rerouted",
	redistributed:         "messages redistributed",
	drainedAway:           "messages moved by a drain",
	returnedHome:          "redistributed messages that returned",
	handedOver:            "backlogs that had to move",
	resolved:              "messages discarded by an operator",
	sentAgain:             "puts sent again",
	sentAgainThoughStored: "puts sent again that had been stored",
	elected:               "queue managers opened on an instance",
	leaderOutdated:        "active instances that did not know of their successors",
	instanceKilled:        "instances killed",
	instanceLostPower:     "power cuts of an instance",
	allLostPower:          "power cuts of all instances",
	instanceStopped:       "clean stops of an instance",
	instanceFrozen:        "instances frozen",
	diskStalled:           "disks stalled",
	instancesSplit:        "partitions between instances",
	instanceWiped:         "instances wiped",
	instanceDamaged:       "instances damaged",
	leadHandedOver:        "handovers",
	converted:             "members converted",
	recovered:             "groups recovered",
	rescued:               "groups recovered for want of a majority",
	recoveredWithLoss:     "groups recovered with a loss",
	instanceSuperseded:    "instances that found themselves superseded",
	refilled:              "refills",
	laggardRefilled:       "refills begun of a store that lagged",
	logCut:                "logs cut back",
	struckDuringRefill:    "faults during a refill",
	struckDuringForming:   "faults during the forming of a group",
	statesCompared:        "states of an instance compared with its group's",
}

// tally counts the faults, and how often the rarer paths were taken.
type tally [happenings]int

func (t tally) String() string {
	var s strings.Builder
	for h, n := range t {
		fmt.Fprintf(&s, "%11d %s\n", n, happeningNames[h])
	}
	return s.String()
}
