package reason

// NameKind says what a name was meant to name.
type NameKind int

// The kinds of name.
const (
	// Source is a queue to get from, and Destination a queue or address to put to.
	Source NameKind = iota + 1
	Destination
	Manager
	// Peer is another member, or a channel to one.
	Peer
)

// Unknown is a name that names nothing. Whoever knows who asked can offer the nearest names that they may see.
type Unknown struct {
	Kind NameKind
	Name string
}

// About notes the name that the refusal is for want of.
func (e *Error) About(kind NameKind, name string) *Error {
	e.Unknown = Unknown{kind, name}
	return e
}
