package main

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestAPutCountsAsDuringACheckpointOnlyIfItMayHaveMetOne(t *testing.T) {
	between := func(from, to int64) span { return span{time.UnixMilli(from), time.UnixMilli(to)} }
	readings := []reading{
		{span: between(0, 1)},
		{span: between(100, 101)},
		{span: between(200, 201), running: true},
		{span: between(300, 301), total: 1},
		{span: between(400, 401), total: 1},
		{span: between(500, 501), total: 2},
		{span: between(600, 601), total: 2},
	}
	for name, c := range map[string]struct {
		put span
		met bool
	}{
		"before any":                    {between(10, 20), false},
		"confirmed after one began":     {between(90, 150), true},
		"just after one was seen":       {between(250, 260), true},
		"between two":                   {between(310, 390), false},
		"in one that no reading caught": {between(450, 460), true},
		"after all":                     {between(550, 560), false},
	} {
		met, other := divide([]span{c.put}, readings)
		if !c.met {
			met, other = other, met
		}
		if met.p99 != c.put.to.Sub(c.put.from) || other.p99 != 0 {
			t.Errorf("%s: %s on the right side and %s on the wrong one", name, met.p99, other.p99)
		}
	}
}

func TestScrapeReadsTheCheckpointMetricsOrSaysThatThereAreNone(t *testing.T) {
	read := func(page string) (reading, error) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }))
		defer server.Close()
		return scrape(t.Context(), server.URL)
	}
	r, err := read("# TYPE siding_store_checkpoints_total counter\nsiding_store_checkpoints_total{qmgr=\"QM\"} 7\nsiding_store_checkpoint_running 1\n")
	if err != nil || r.total != 7 || !r.running {
		t.Errorf("got %+v, error %v", r, err)
	}
	if _, err := read("# TYPE siding_other gauge\nsiding_other 1\n"); !errors.Is(err, errNoCheckpointMetrics) {
		t.Errorf("without the metrics: error %v", err)
	}
}
