package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// DivertRouting is a divert's ROUTING.
type DivertRouting string

// Its values, besides STRIP.
const (
	PassRouting DivertRouting = "PASS"
	ToAnycast   DivertRouting = "ANYCAST"
	ToMulticast DivertRouting = "MULTICAST"
)

// Divert is a DIVERT.
type Divert struct {
	Name      string
	From      topic.Pattern
	To        []string
	Filter    *selector.Selector
	Exclusive bool
	Routing   DivertRouting
}

type diverts struct {
	byName    map[string]*Divert
	byAddress topic.Index[*Divert]
}

// DivertOf returns what a definition comes to. Its FILTER must have been checked.
func DivertOf(o mqsc.Object) *Divert {
	filter, _ := selector.Compile(o.Text("FILTER"))
	return &Divert{
		Name: o.Name, From: topic.Parse(o.Text("ADDRESS")), To: strings.Split(o.Text("FWDADDR"), ","),
		Filter: filter, Exclusive: o.Text("EXCLUSIV") == "YES", Routing: DivertRouting(o.Text("ROUTING")),
	}
}

func (all *diverts) add(o mqsc.Object) {
	d := DivertOf(o)
	all.byName[d.Name] = d
	all.byAddress.Add(d.From, d)
}

func (all *diverts) remove(name string) {
	if d := all.byName[name]; d != nil {
		delete(all.byName, name)
		all.byAddress.Remove(d.From, d)
	}
}

// Diverts returns those of an address, by name.
func (c *Catalog) Diverts(address string) []*Divert {
	found := c.diverts.byAddress.Match(address)
	slices.SortFunc(found, func(a, b *Divert) int { return cmp.Compare(a.Name, b.Name) })
	return found
}
