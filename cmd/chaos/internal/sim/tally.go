package sim

import (
	"fmt"
	"strings"
)

// happening is a fault, or a path through the protocol that only some histories take.
type happening int

const (
	committed happening = iota
	crashedBeforeCommit
	crashedAfterCommit
	crashedBetweenCommits
	confirmationLost
	confirmationLate
	partitioned
	rebuilt
	restored
	reranked
	putsToggled
	consumerCame
	consumerWent
	refusedAsFull
	refusedAsDisabled
	batchShutOut
	foundArrived
	takenBack
	rollbackFound
	rerouted
	redistributed
	returnedHome
	resolved
	happenings
)

var happeningNames = [happenings]string{
	committed:             "commits",
	crashedBeforeCommit:   "crashes just before a commit",
	crashedAfterCommit:    "crashes just after a commit",
	crashedBetweenCommits: "crashes at other times",
	confirmationLost:      "lost confirmations",
	confirmationLate:      "late confirmations",
	partitioned:           "one-way partitions",
	rebuilt:               "members rebuilt",
	restored:              "members restored",
	reranked:              "changes of rank",
	putsToggled:           "changes of PUT",
	consumerCame:          "consumers that came",
	consumerWent:          "consumers that went",
	refusedAsFull:         "refusals by a full queue",
	refusedAsDisabled:     "refusals by a disabled queue",
	batchShutOut:          "batches on a stream that was shut out",
	foundArrived:          "messages in doubt found to have arrived",
	takenBack:             "messages in doubt taken back",
	rollbackFound:         "rollbacks found",
	rerouted:              "messages rerouted",
	redistributed:         "messages redistributed",
	returnedHome:          "redistributed messages that returned",
	resolved:              "messages resolved by an operator",
}

// Tally counts the faults, and how often the rarer paths were taken.
type Tally [happenings]int

// String lays the tally out for a terminal.
func (t Tally) String() string {
	var s strings.Builder
	for h, n := range t {
		fmt.Fprintf(&s, "%11d %s\n", n, happeningNames[h])
	}
	return s.String()
}
