package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/doctor"
	"github.com/siding-mq/siding/qmgr/internal/explain"
)

// shownLanes is how many lanes the console lists one by one.
const shownLanes = 20

// record is what DISPLAY shows of one object, as in the REST API's answers.
type record map[string]any

func (r record) number(name string) int64 {
	n, _ := r[name].(int64) // one that is left out is 0
	return n
}

// records gives those of one DISPLAY that the user may see.
func (c *call) records(command string) []record {
	all := []record{}
	c.display(command, func(fields []mqsc.Field) { all = append(all, recordParameters(fields)) })
	return all
}

// clusterPicture is what the map is drawn from.
type clusterPicture struct {
	// At is when it was read, in Unix milliseconds.
	At       int64    `json:"at"`
	Members  []record `json:"members"`
	Channels []record `json:"channels"`
	Lanes    []record `json:"lanes"`
	// Partial says that the user's rights may hide some of those, and Admin that it may ask the other members.
	Partial bool `json:"partial"`
	Admin   bool `json:"admin"`
	// These are empty unless the queue manager is replicated.
	Instances []doctor.Instance `json:"instances,omitempty"`
	Consoles  []otherConsole    `json:"consoles"`
}

// cluster goes through MQSC so that it shows a user no more than that would.
func (c *call) cluster() error {
	group := c.manager.Group()
	p := clusterPicture{
		At:       time.Now().UnixMilli(),
		Members:  []record{},
		Channels: c.records("DISPLAY CHSTATUS(*) CHLTYPE RQMNAME CONNAME STATUS MSGS NEXTRTY LASTERR"),
		Lanes:    foldLanes(c.records("DISPLAY XMITSTAT(*) ALL")),
		Admin:    c.connection.AllowAdmin() == nil,
		Consoles: c.otherConsoles(group),
	}
	seesManager := c.connection.Allow(auth.Display, auth.Manager, "") == nil
	p.Partial = !p.Admin && (!seesManager || c.hidesAChannel())
	if seesManager {
		p.Members = c.records("DISPLAY CLUSQMGR(*) CHANNEL CLUSTER CONNAME DESCR QMTYPE STATUS SUSPEND DRAINING CLWLRANK CLWLPRTY CLWLWGHT LASTERR")
		p.Instances = doctor.InstancesOf(group)
	}
	return c.writeJSON(http.StatusOK, p)
}

// hidesAChannel reports whether the user lacks DSP on any channel. It looks at the
// idle ones too, so that the answer does not tell whether messages wait on one.
func (c *call) hidesAChannel() bool {
	hidden := func(name string) bool { return c.connection.Allow(auth.Display, "CHANNEL", name) != nil }
	return slices.ContainsFunc(c.manager.Members(), func(m qmgr.MemberStatus) bool { return hidden(m.Receiver.Name) }) ||
		slices.ContainsFunc(c.manager.Channels(), func(s qmgr.ChannelStatus) bool { return hidden(s.Name) })
}

// foldLanes puts the deepest parked lanes first. Those past shownLanes become one for each
// destination and reason, whose "folded" counts them, so the totals stay right and the answer small.
func foldLanes(lanes []record) []record {
	parked := func(lane record) int64 {
		if lane["why"] == string(explain.WhySending) {
			return 0
		}
		return lane.number("curdepth")
	}
	slices.SortStableFunc(lanes, func(a, b record) int { return cmp.Compare(parked(b), parked(a)) })
	first := min(len(lanes), shownLanes)
	shown, folds := slices.Clone(lanes[:first]), map[[3]any]record{}
	for _, lane := range lanes[first:] {
		key := [3]any{lane["xmitstat"], lane["rqmname"], lane["why"]}
		fold := folds[key]
		if fold == nil {
			folds[key], shown = lane, append(shown, lane)
			continue
		}
		fold["folded"], fold["msgage"] = max(1, fold.number("folded"))+1, max(fold.number("msgage"), lane.number("msgage"))
		for _, name := range []string{"curdepth", "waiting", "bound", "indoubt", "unresolv"} {
			fold[name] = fold.number(name) + lane.number(name)
		}
	}
	return shown
}
