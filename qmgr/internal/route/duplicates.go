package route

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/queue"
)

// Duplicates says how the puts to a name are checked for repeats.
type Duplicates struct {
	// Window is how many ids are remembered. With zero, none is looked at.
	Window int
	// ByMessageID means that a message with no duplicate id is known by its message id.
	ByMessageID bool
}

// Duplicates takes the window from the name that is put to. Message ids count if any queue
// that the put may reach asks for that, here or on another member, or the alias that it names does.
func (h *Handle) Duplicates() Duplicates {
	path, refusal := h.table.Resolve(h.name)
	if refusal == nil && path.duplicates != nil {
		return *path.duplicates
	}
	address, _, _ := strings.Cut(h.name.Queue, "::")
	policy := h.table.config.Catalog.Policy(address)
	if refusal != nil {
		return Duplicates{policy.DuplicateWindow, policy.ChecksMessageID}
	}
	path.duplicates = &Duplicates{policy.DuplicateWindow, path.alias != nil && policy.ChecksMessageID || h.table.checksMessageID(path)}
	return *path.duplicates
}

// checksMessageID reports whether a queue at the end of a path has DUPMSGID(YES), of its own or by inheritance.
func (t *Table) checksMessageID(path *Path) bool {
	asks := func(locals []*queue.Queue, address string) bool {
		if len(locals) == 0 {
			return t.config.Catalog.Policy(address).ChecksMessageID
		}
		return slices.ContainsFunc(locals, func(q *queue.Queue) bool { return t.config.Catalog.PolicyOf(q.Definition).ChecksMessageID })
	}
	if len(path.Routes) == 0 && !path.LeadsNowhere() {
		return path.Fixed.Defaults.ChecksMessageID || asks(path.Locals, path.Fixed.Defaults.BoundTo())
	}
	return slices.ContainsFunc(path.Routes, func(r *Route) bool {
		return asks(r.Locals, r.Defaults.BoundTo()) || slices.ContainsFunc(r.Profiles, func(p Profile) bool { return p.Queue.ChecksMessageID })
	})
}
