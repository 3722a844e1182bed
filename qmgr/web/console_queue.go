package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// shownHolders is how many of the connections that hold a queue's messages are listed.
const shownHolders = 10

// queueDetail is one queue's page. All but its rates are read afresh.
type queueDetail struct {
	queueRow
	At    int64 `json:"at"`
	Rated bool  `json:"rated"`
	// Age is the seconds since the oldest message came, in whatever state it is.
	Age *float64 `json:"age,omitempty"`
	// Unsettled counts the messages that Holders have, and Uncommitted the puts and gets of open transactions.
	Unsettled   int      `json:"unsettled"`
	Holders     []holder `json:"holders"`
	Uncommitted int      `json:"uncommitted"`
	// Delayed counts those that are not due yet, and Retrying those among them that wait out a redelivery delay.
	Delayed  int       `json:"delayed"`
	Retrying int       `json:"retrying"`
	NextDue  time.Time `json:"nextDue,omitzero"`
	Dead     int       `json:"dead"`
	// Changes has how many messages have come and gone, and when one was last delivered.
	Changes   [3]uint64      `json:"changes"`
	Why       qmgr.Why       `json:"why"`
	Diagnosis shownDiagnosis `json:"diagnosis"`
}

// holder is a connection with unsettled messages, as DISPLAY QSTATUS TYPE(HANDLE) describes it.
type holder struct {
	Connection  string `json:"connection"`
	User        string `json:"user"`
	Application string `json:"application"`
	Address     string `json:"address"`
	Messages    int    `json:"messages"`
}

func (c *call) queue() error {
	name := c.query.Get("name")
	if err := c.connection.Allow(auth.Display, auth.Queue, name); err != nil {
		return err
	}
	r := c.readQueues()
	definition, _ := c.manager.Object(mqsc.FamilyQueue, name)
	s, exists := c.manager.QueueStatus(name)
	if !exists {
		return &failure{http.StatusNotFound, reason.UnknownObject, "there is no local queue of that name"}
	}
	row, metered := r.find(name)
	row.Name, row.Description, row.MaxDepth, row.Transmission = name, definition.Text("DESCR"), definition.Int("MAXDEPTH"), definition.Text("USAGE") == "XMITQ"
	row.Depth, row.Consumers, row.Producers = s.Depth, s.Consumers, s.Producers
	backlog := c.manager.Backlog(name)
	d := queueDetail{
		queueRow: row, At: time.Now().UnixMilli(), Rated: metered && r.rates != nil,
		Unsettled: s.Unsettled - (s.Uncommitted - s.Staged), Holders: c.holders(name), Uncommitted: s.Uncommitted,
		Delayed: s.Holds.Scheduled + s.Holds.Retrying, Retrying: s.Holds.Retrying, NextDue: s.Holds.NextDue, Dead: s.Dead,
		Changes: [3]uint64{s.Puts, s.Left, uint64(max(0, s.LastGet.UnixMilli()))}, Why: backlog.Why, Diagnosis: showDiagnosis(backlog),
	}
	if !s.Earliest.IsZero() {
		d.Age = new(max(0, time.Since(s.Earliest).Seconds()))
	}
	return c.writeJSON(http.StatusOK, d)
}

// holders has those with the most messages first.
func (c *call) holders(queue string) []holder {
	all, counts := []holder{}, c.manager.Holders(queue)
	if len(counts) == 0 {
		return all
	}
	for _, s := range c.manager.Connections() {
		if counts[s.ID] > 0 {
			all = append(all, holder{s.ID, s.User, s.Application, s.Address, counts[s.ID]})
		}
	}
	slices.SortStableFunc(all, func(a, b holder) int { return cmp.Compare(b.Messages, a.Messages) })
	return all[:min(len(all), shownHolders)]
}
