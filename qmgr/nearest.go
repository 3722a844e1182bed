package qmgr

import (
	"errors"
	"maps"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// NearestDestinations returns the addresses nearest to one that a put cannot find, of those that visible allows.
func (m *QueueManager) NearestDestinations(address string, visible func(string) bool) []string {
	return mqsc.Nearest(address, locked(m, func() []string { return m.namesLike(address, ForPut) }), visible)
}

// namesLike lists what could be opened for a use, written in the same form as an address. It releases the lock meanwhile.
func (m *QueueManager) namesLike(address string, use HandleUse) (names []string) {
	name, manager, named := strings.Cut(address, "@")
	if strings.HasPrefix(name, catalog.DynamicPrefix) {
		return nil // nobody types such a name, and late replies to them are common
	}
	add := func(q *cluster.Queue) {
		switch {
		case named && manager != m.Name():
			if q.Kind == cluster.ManagerAlias {
				names = append(names, name+"@"+q.Name)
			}
		case q.Kind == cluster.ManagerAlias:
		case named:
			names = append(names, q.Name+"@"+manager)
		case strings.Contains(name, "::"):
			names = append(names, q.BoundTo()+"::"+q.Name)
		case q.Address != "":
			names = append(names, q.Name, q.Address)
		default:
			names = append(names, q.Name)
		}
	}
	for q := range m.queues.AllInSteps() {
		add(&q.Definition.Queue)
	}
	for a := range pace.InSteps(&m.mu, maps.Values(m.catalog.Aliases)) {
		add(&a.Queue)
	}
	if use != ForPut || manager == m.Name() {
		return names
	}
	for record := range m.directory.Live() {
		if named {
			names = append(names, name+"@"+record.Name)
		}
	}
	for q := range pace.InSteps(&m.mu, m.routes.Advertised) {
		add(q)
	}
	return names
}

// withNearest adds the nearest names to a refusal that a typing mistake could have caused. It offers only names
// that the user could open, so the answer says nothing of what exists beyond the user's rights.
func (c *Connection) withNearest(request access.Request, err error) error {
	refusal, refused := errors.AsType[*Refusal](err)
	if !refused || request.Subscription != "" ||
		refusal.Code != reason.UnknownObject && refusal.Code != reason.UnknownManager && refusal.Code != reason.NotAuthorized {
		return err
	}
	m := c.m
	nearest := mqsc.Nearest(request.Name, locked(m, func() []string { return m.namesLike(request.Name, request.Use) }), func(name string) bool {
		other := request
		other.Name = name
		return locked(m, func() *Refusal { return c.client.MayOpen(other) }) == nil
	})
	return &Refusal{Code: refusal.Code, Text: refusal.Text + mqsc.DidYouMean(nearest)}
}
