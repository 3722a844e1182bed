package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/siding-mq/siding/mqsc"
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

// listing is the records of one DISPLAY.
type listing struct {
	Records []record `json:"records"`
	Refused bool     `json:"refused"`
}

func (c *call) listing(command string) listing {
	l := listing{Records: []record{}}
	l.Refused = c.display(command, func(fields []mqsc.Field) { l.Records = append(l.Records, recordParameters(fields)) })
	return l
}

// cluster gives what the map is drawn from. It goes through MQSC so that it shows a user no more than that would.
func (c *call) cluster() error {
	lanes := c.listing("DISPLAY XMITSTAT(*) ALL")
	lanes.Records = foldLanes(lanes.Records)
	return c.writeJSON(http.StatusOK, map[string]listing{
		"members":  c.listing("DISPLAY CLUSQMGR(*) CHANNEL CLUSTER CONNAME DESCR QMTYPE STATUS SUSPEND DRAINING CLWLRANK CLWLPRTY CLWLWGHT LASTERR"),
		"channels": c.listing("DISPLAY CHSTATUS(*) CHLTYPE RQMNAME CONNAME STATUS MSGS NEXTRTY LASTERR"),
		"lanes":    lanes,
	})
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
