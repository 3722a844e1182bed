package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

const (
	rowsPerPage = 50
	// A reading is shared for freshFor, and is too old to take a rate from after staleAfter.
	freshFor   = time.Second
	staleAfter = 15 * time.Second
)

// queueRow is a queue in the console's list. Its rates are in messages a second.
type queueRow struct {
	Name         string  `json:"name"`
	Description  string  `json:"description"`
	Depth        int     `json:"depth"`
	MaxDepth     int     `json:"maxDepth"`
	Consumers    int     `json:"consumers"`
	Producers    int     `json:"producers"`
	In           float64 `json:"in"`
	Out          float64 `json:"out"`
	Clustered    bool    `json:"clustered"`
	Transmission bool    `json:"transmission"`
}

// A reading is every queue at one moment, by name. It is never changed.
type reading struct {
	at     time.Time
	queues []qmgr.QueueSummary
	// rates has one for each queue, or is nil if there was no recent reading to compare with.
	rates []rate
}

type rate struct{ in, out float64 }

// queueMeter shares its readings among consoles, so that many consoles cost the queue
// manager no more than one does. With no console open it does nothing.
type queueMeter struct {
	mu     sync.Mutex
	latest reading
}

func (m *queueMeter) read(now time.Time, queues func() []qmgr.QueueSummary) reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	last, since := m.latest, now.Sub(m.latest.at)
	if since < freshFor {
		return last
	}
	m.latest = reading{at: now, queues: queues()}
	if since > staleAfter {
		return m.latest
	}
	m.latest.rates = make([]rate, len(m.latest.queues))
	earlier := last.queues
	for i, q := range m.latest.queues {
		for len(earlier) > 0 && earlier[0].Name < q.Name {
			earlier = earlier[1:]
		}
		// A queue that is new, or was deleted and defined again, has counted from zero.
		if len(earlier) > 0 && earlier[0].Name == q.Name && earlier[0].In <= q.In {
			q.In, q.Out = q.In-earlier[0].In, q.Out-min(q.Out, earlier[0].Out) // Out falls when a taker hands a message back
		}
		m.latest.rates[i] = rate{float64(q.In) / since.Seconds(), float64(q.Out) / since.Seconds()}
	}
	return m.latest
}

func (r reading) row(i int) queueRow {
	q, flow := r.queues[i], rate{}
	if r.rates != nil {
		flow = r.rates[i]
	}
	return queueRow{q.Name, q.Description, q.Depth, q.MaxDepth, q.Consumers, q.Producers, flow.in, flow.out, q.Clustered, q.Transmission}
}

// find returns the row of a queue, if it was there.
func (r reading) find(name string) (queueRow, bool) {
	i, found := slices.BinarySearchFunc(r.queues, name, func(q qmgr.QueueSummary, name string) int { return strings.Compare(q.Name, name) })
	if !found {
		return queueRow{}, false
	}
	return r.row(i), true
}

// queueOrders give what the list can be sorted by, greatest first and then by name.
var queueOrders = map[string]func(queueRow) float64{
	"name":      func(queueRow) float64 { return 0 },
	"depth":     func(q queueRow) float64 { return float64(q.Depth) },
	"full":      func(q queueRow) float64 { return float64(q.Depth) / float64(max(1, q.MaxDepth)) },
	"in":        func(q queueRow) float64 { return q.In },
	"out":       func(q queueRow) float64 { return q.Out },
	"consumers": func(q queueRow) float64 { return float64(q.Consumers) },
	"producers": func(q queueRow) float64 { return float64(q.Producers) },
}

type queuePage struct {
	// At is when the queues were read, in Unix milliseconds, and Rated whether their rates are known.
	At      int64      `json:"at"`
	Rated   bool       `json:"rated"`
	Total   int        `json:"total"`
	PerPage int        `json:"perPage"`
	Queues  []queueRow `json:"queues"`
}

func (r reading) emptyPage() queuePage {
	return queuePage{At: r.at.UnixMilli(), Rated: r.rates != nil, PerPage: rowsPerPage, Queues: []queueRow{}}
}

func (c *call) readQueues() reading { return c.queueMeter.read(time.Now(), c.manager.QueueSummaries) }

// queues gives one page of the queues that the user may display.
func (c *call) queues() error {
	order := queueOrders[cmp.Or(c.query.Get("sort"), "name")]
	if order == nil {
		return failf(http.StatusBadRequest, "queues cannot be sorted by %.60q", c.query.Get("sort"))
	}
	skip, err := c.queryNumber("skip", 0, math.MaxInt32)
	if err != nil {
		return err
	}
	r, wanted := c.readQueues(), c.queueFilter()
	type ranked struct {
		index int
		key   float64
	}
	var found []ranked
	for i := range r.queues {
		if wanted(&r.queues[i]) {
			found = append(found, ranked{i, order(r.row(i))})
		}
	}
	slices.SortFunc(found, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.key, a.key), a.index-b.index) })
	if c.query.Has("reverse") {
		slices.Reverse(found)
	}
	page := r.emptyPage()
	page.Total = len(found)
	for _, q := range found[min(int(skip), len(found)):min(int(skip)+rowsPerPage, len(found))] {
		page.Queues = append(page.Queues, r.row(q.index))
	}
	return c.writeJSON(http.StatusOK, page)
}

// namedQueues gives the rows of a page that the console holds still, leaving out the queues
// that have gone. It is a POST because the names may be too long for a URL.
func (c *call) namedQueues() error {
	var names []string
	if err := c.readJSON(maxLoginBytes, &names); err != nil {
		return err
	}
	r := c.readQueues()
	page := r.emptyPage()
	for _, name := range names[:min(len(names), rowsPerPage)] {
		if row, found := r.find(name); found && c.connection.Allow(auth.Display, auth.Queue, name) == nil {
			page.Queues = append(page.Queues, row)
		}
	}
	return c.writeJSON(http.StatusOK, page)
}

// queueFilter leaves out the empty SYSTEM queues only from a list that is not filtered.
func (c *call) queueFilter() func(*qmgr.QueueSummary) bool {
	filter, admin := newTextFilter(c.query.Get("filter")), c.connection.AllowAdmin() == nil
	system := filter != nil || c.query.Has("system")
	return func(q *qmgr.QueueSummary) bool {
		return (system || q.Depth > 0 || !strings.HasPrefix(q.Name, "SYSTEM.")) && (filter.passes(q.Name) || filter.passes(q.Description)) &&
			(admin || c.connection.Allow(auth.Display, auth.Queue, q.Name) == nil)
	}
}
