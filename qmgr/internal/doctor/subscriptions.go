package doctor

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

const (
	checkSubscription Check = "subscription"
	// longUnread is how long a durable subscription's messages may wait, with no consumer, before it is taken for forgotten.
	longUnread = 24 * time.Hour
	// mostListed is how many definitions one check gives a finding each.
	mostListed = 50
)

// findings gives the first few of one check's findings, and then says how many more there are.
type findings struct {
	*examination
	check    Check
	severity Severity
	count    int
}

func (list *findings) add(format string, args ...any) *Finding {
	list.count++
	if list.count > mostListed {
		return &Finding{}
	}
	return list.find(list.check, list.severity, format, args...)
}

func (list *findings) end() {
	if more := list.count - mostListed; more > 0 {
		list.find(list.check, list.severity, "%s has %d more findings of this check.", list.name, more).Advice = "Put the others right, and ask again."
	}
}

// whyRefused says why a copy cannot be put to a name now, or is "".
func (e *examination) whyRefused(name route.Name, routing route.Routing) string {
	path, refusal := e.Routes.NewHandle(name, routing).Resolve()
	if refusal != nil {
		return refusal.Text
	}
	for _, q := range path.Locals {
		// With another instance, routing may choose that.
		if refusal := q.Check(0); refusal != nil && (len(path.Routes) != 1 || len(path.Routes[0].Profiles) == 1) {
			return refusal.Text
		}
	}
	return ""
}

// subscriptions finds the SUBs that get nothing, or whose destination is missing or full.
func (e *examination) subscriptions() {
	list := findings{examination: e, check: checkSubscription, severity: Problem}
	defer list.end()
	for s := range pace.InSteps(e.Lock, e.Catalog.Subscriptions()) {
		if o, _ := e.Catalog.Object(mqsc.FamilySub, s.Object); o.Dormant("DEST") {
			continue
		}
		why := cmp.Or(s.Flaw, e.whyRefused(route.Name{Queue: s.Destination, Manager: s.Manager}, route.Anycast))
		if why != "" {
			list.add("SUB(%s) on %s cannot take its publications: %s.", mqsc.Quoted(s.Object), e.name, why).Advice = "Put that right, or remove it with DELETE SUB."
		}
	}
}

// copies finds the STREAMQs and the diverts' addresses that cannot take a copy.
func (e *examination) copies() {
	list := findings{examination: e, check: "copies", severity: Problem}
	defer list.end()
	for q := range e.Queues.AllInSteps() {
		d := q.Definition
		if d.Stream == "" || d.Name == mqsc.KindQLocal.Template() {
			continue
		}
		if why := e.whyRefused(route.Name{Queue: d.Stream}, route.Anycast); why != "" && d.MustStream {
			list.add("%s on %s refuses puts, since its STREAMQ cannot take their copies: %s.", d.Name, e.name, why).Advice = "Put that right, or make it STRMQOS(BESTEF)."
		} else if why != "" {
			list.add("The STREAMQ of %s on %s is missing its copies: %s.", d.Name, e.name, why).Advice = "Put that right, or clear STREAMQ."
		}
	}
	for o := range e.definitions(mqsc.FamilyDivert) {
		d := catalog.DivertOf(o)
		for _, address := range d.To {
			routing := route.DivertedRouting(d, route.AnyRouting)
			if why := e.whyRefused(route.Name{Queue: address}, routing); why != "" && !e.Routes.CreatesQueue(address, routing) {
				list.add("DIVERT(%s) on %s cannot forward, so the puts that it takes are refused or lack their copy: %s.", d.Name, e.name, why).Advice = "Put that right, or remove it with DELETE DIVERT."
			}
		}
	}
}

// unread finds the durable subscriptions that nobody has read for long.
func (e *examination) unread() {
	list := findings{examination: e, check: "unread", severity: Warning}
	defer list.end()
	for q := range e.Queues.AllInSteps() {
		d := q.Definition
		if !strings.HasPrefix(d.Name, catalog.DurablePrefix) && !strings.HasPrefix(d.Name, catalog.ManagedPrefix) {
			continue
		}
		s := q.Status()
		if !isUnread(s) {
			continue
		}
		f := list.add("Nobody reads the durable subscription %s on %s. It holds %s, the oldest for %v.", d.Name, e.name, messages(s.Depth), age(s.Oldest))
		f.Advice = fmt.Sprintf("Start its subscriber. If that has gone for good, end it with DELETE QLOCAL(%s) PURGE, or a managed one with DELETE SUB.", mqsc.Quoted(d.Name))
	}
}

func isUnread(s queue.Status) bool {
	return s.Consumers == 0 && !s.Oldest.IsZero() && time.Since(s.Oldest) >= longUnread && time.Since(s.LastGet) >= longUnread
}

// dormant lists the definitions that an earlier release stored without acting on them.
func (e *examination) dormant() {
	list := findings{examination: e, check: "inert", severity: Warning}
	defer list.end()
	for _, family := range []mqsc.Family{mqsc.FamilyQMgr, mqsc.FamilyQueue, mqsc.FamilyTopic, mqsc.FamilySub} {
		for o := range e.definitions(family) {
			if o.Text("INERT") != "YES" {
				continue
			}
			title, what := fmt.Sprintf("%s(%s)", o.Kind, mqsc.Quoted(o.Name)), cmp.Or(explain.Few(o.DormantSettings()), "the rights that are granted on it")
			if family == mqsc.FamilyQMgr {
				title = "QMGR"
			}
			f := list.add("%s on %s was stored by an earlier release, so this does not act: %s.", title, e.name, what)
			f.Advice = "If it is to act, alter it, even with no attribute. If not, clear those settings or delete it."
			f.Commands = []explain.Command{{Manager: e.name, Text: "ALTER " + title}}
		}
	}
}
