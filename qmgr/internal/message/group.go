package message

import (
	"hash/crc32"
	"math"
)

// GroupNumber returns what stands for a group id in memory and on disk, so it never changes. It is zero only for no group.
func GroupNumber(id string) uint32 {
	if id == "" {
		return 0
	}
	return max(1, crc32.ChecksumIEEE([]byte(id)))
}

// ClosesGroup reports whether the message has the group-sequence that JMS sends for -1.
func (m *Message) ClosesGroup() bool {
	sequence, _ := m.Field(GroupSequence).Uint()
	return sequence == math.MaxUint32
}
