package member

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// Identity tells a queue manager from any other of its name. It is stored as it is.
type Identity struct {
	Name    string
	QMID    string
	Created time.Time
}

// NewIdentity returns the identity of a new queue manager.
func NewIdentity(name string, now time.Time) Identity {
	// The random part tells apart two that were made within a second. The whole fits MQSC's 48 characters.
	return Identity{name, fmt.Sprintf("%.19s_%s_%08X", name, now.Format("2006-01-02_15.04.05"), rand.Uint32()), now}
}
