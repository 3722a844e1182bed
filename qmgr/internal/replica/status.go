package replica

import "time"

// Role is what an instance is to its group, in IBM MQ's word.
type Role string

// The roles.
const (
	Active  Role = "Active"
	Replica Role = "Replica"
	// Unknown is the role of an instance that cannot be reached, or that knows of no active one.
	Unknown Role = "Unknown"
)

// Condition is how an instance's copy of the store is doing, in the words of IBM MQ's HASTATUS.
type Condition string

// The conditions.
const (
	Normal Condition = "Normal"
	// Checking means that it waits for a group to form, or to be let into one.
	Checking Condition = "Checking"
	// Synchronizing means that it is catching up from the log, and Rebasing that it is being refilled from a snapshot.
	Synchronizing Condition = "Synchronizing"
	Rebasing      Condition = "Rebasing"
	DiskFull      Condition = "Disk full"
	// Disconnected means that this instance does not hear from it, and Partitioned that it does but the active one does not.
	Disconnected Condition = "Disconnected"
	Partitioned  Condition = "Partitioned"
)

// Listeners is what an instance's command line says of where it listens while it is active.
type Listeners struct {
	// Bind is the address of each listener that names none.
	Bind string
	// ChannelPort and HTTPPort are zero if their flags were not given.
	ChannelPort, HTTPPort int
}

// Refill is how far a snapshot has got. Its bytes are those of messages' bodies.
type Refill struct{ DoneBytes, TotalBytes int64 }

// InstanceStatus is what one instance knows of another, or of itself.
type InstanceStatus struct {
	Instance
	// Listeners and Release are as it last said, and zero if it has never been met.
	Listeners Listeners
	Release   string

	Role      Role
	Condition Condition
	// Votes says that it counts towards a majority, and InSync that it could take over now.
	Votes, InSync bool
	// Connected says that this instance hears from it, and ConnectedToActive that the active one does.
	Connected, ConnectedToActive bool
	// Synced is the index of the last entry of the log that it has on disk, and BacklogBytes about how much it lacks.
	Synced       uint64
	BacklogBytes int64
	// InSyncAt is when it was last seen to be in sync, or zero.
	InSyncAt time.Time
	// Refill is zero unless it is Rebasing.
	Refill Refill
	// Problem says why it and this instance refuse each other, or is empty.
	Problem string
}

// Status is a group as one of its instances sees it.
type Status struct {
	// Self is this instance's name, and Active that of the active one, or empty if none is known.
	Self, Active string
	// Group is zero until this instance has joined one.
	Group GroupID
	// FormedAt is when the group drew its id, and FormedIndex the index of its log then.
	FormedAt    time.Time
	FormedIndex uint64
	Term        uint64
	// Committed is the index up to which a majority is known to have the log.
	Committed uint64
	// Waiting says, in a sentence for an operator, why no instance is active. It is empty if one is.
	Waiting string
	// Instances has every instance, this one too, by name.
	Instances []InstanceStatus
}

// Majority is how many of its instances are more than half.
func (s *Status) Majority() int { return len(s.Instances)/2 + 1 }

// InSync counts the instances that could take over, and the active one.
func (s *Status) InSync() (count int) {
	for _, instance := range s.Instances {
		if instance.InSync {
			count++
		}
	}
	return count
}
