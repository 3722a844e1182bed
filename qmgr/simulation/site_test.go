package simulation

import (
	"fmt"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

const (
	minSites, maxSites = 3, 7

	scarceMemory = 16 << 10

	// peerTimeout is PEERTMO, and retryAfter is MRTMR.
	peerTimeout = time.Second
	retryAfter  = 300 * time.Millisecond
)

// The queues. The first two are anycast, and the next two are multicast queues of the address topic.
const (
	plainQueue = "PLAIN"
	groupQueue = "GROUPS"
	allQueue   = "ALL"
	redQueue   = "RED"
	topic      = "NEWS"

	deadQueue     = "SYSTEM.DEAD.LETTER.QUEUE"
	transmitQueue = "SYSTEM.CLUSTER.TRANSMIT.QUEUE"
)

var anycastQueues = []string{plainQueue, groupQueue}

// site is a queue manager's name, address and disk. It outlives crashes, rebuilds and restores.
type site struct {
	*world
	index int
	name  string

	mode     string
	useLocal bool
	// memoryBytes, if not zero, is so little that its lanes share one stream, one batch at a time, and are retired whenever they are idle.
	memoryBytes int64
	queues      []string
	// script defines the queue manager on an empty disk, and can be run again if it was cut short.
	script []string
	// instanceCount is 1 unless it is replicated: from the start, or if it converts, from some time in the storm.
	instanceCount int
	converts      bool

	// The rest is under the world's lock.
	dice         dice
	running      *run // nil while it is down
	disk, backup *disk
	// replicas is nil while it has one instance.
	replicas *replicas
	// unanswered has the puts that their producers will send again to the next run.
	unanswered []*message
	// selectors has a selector, perhaps blank, for each queue that should have a consumer.
	selectors map[string]string
	// refusing has the queues that have been put-disabled.
	refusing map[string]bool
	// drained means that it has been told to drain.
	drained bool
}

// build draws the cluster.
func (w *world) build(d dice, multicast bool) {
	count, repositories := pick(d, 3, 3, 3, 3, 3, 3, 4, 4, 4, d.between(minSites, maxSites)), pick(d, 1, 1, 2)
	if w.brief || w.replicated {
		count = minSites
	}
	queues := anycastQueues
	if multicast {
		queues = []string{plainQueue, groupQueue, allQueue, redQueue}
	}
	attributes := map[string]string{
		plainQueue: "DEFBIND(" + pick(d, "NOTFIXED", "NOTFIXED", "NOTFIXED", "OPEN") + ")",
		groupQueue: "DEFBIND(GROUP)",
		allQueue:   "DEFBIND(NOTFIXED) ROUTING(MULTICAST) ADDRESS(" + topic + ")",
		redQueue:   "DEFBIND(NOTFIXED) ROUTING(MULTICAST) ADDRESS(" + topic + ") FILTER('colour = ''red''')",
	}
	for i := range count {
		s := &site{
			world: w, index: i, name: fmt.Sprint("QM", i), dice: d.fork(), disk: newDisk(), instanceCount: 1,
			mode:     pick(d, "STRICT", "STRICT", "STRICT", "ON_DEMAND", "ON_DEMAND", "ON_DEMAND", "OFF_WITH_REDISTRIBUTION", "OFF"),
			useLocal: d.oneIn(4), selectors: map[string]string{}, refusing: map[string]bool{},
		}
		if !w.brief && d.oneIn(3) {
			s.memoryBytes = scarceMemory
		}
		s.defineManager(d, i < repositories)
		for q, name := range queues {
			if i == q%count || !d.oneIn(3) {
				s.defineQueue(d, name, attributes[name])
			}
		}
		w.sites = append(w.sites, s)
	}
	if w.replicated {
		for range pick(d, 1, 1, 1, 1, 2) {
			s := pick(d, w.sites...)
			s.instanceCount, s.converts = pick(d, 3, 3, 3, 3, 5), d.oneIn(4)
		}
	}
	for _, from := range w.sites {
		from.defineChannels(d, repositories)
		for _, to := range w.sites {
			w.network.change(from, to, func(p *path) { p.latency, p.dice = d.millis(1, 6), d.fork() })
		}
	}
}

func (s *site) define(format string, args ...any) {
	s.script = append(s.script, fmt.Sprintf(format, args...))
}

func (s *site) defineManager(d dice, repository bool) {
	repos := ""
	if repository {
		repos = " REPOS(C)"
	}
	s.define("ALTER QMGR CLWLMODE(%s) REDISTDL(%d) PEERTMO(%.0f) DEADQ(%s)%s", s.mode, pick(d, 0, 0, 50), peerTimeout.Seconds(), deadQueue, repos)
}

func (s *site) defineQueue(d dice, name, attributes string) {
	useQueue := "ANY"
	if s.useLocal {
		useQueue = "LOCAL"
	}
	s.define("DEFINE QLOCAL(%s) CLUSTER(C) CLWLUSEQ(%s) MAXDEPTH(%d) %s REPLACE", name, useQueue, pick(d, 1, 3, 6, 5000, 5000), attributes)
	s.queues = append(s.queues, name)
	if !d.oneIn(3) {
		s.selectors[name] = drawSelector(d)
	}
}

func (s *site) defineChannels(d dice, repositories int) {
	const common = "CLUSTER(C) SHORTTMR(1) SHORTRTY(999) REPLACE"
	// A member is replaced only at an address that its peers know. One that converts may be rebuilt before it has told them of its instances.
	conname := " "
	if s.converts {
		conname = s.conname()
	}
	// With MRRTY(0), what finds a queue full is dead-lettered.
	s.define("DEFINE CHANNEL(TO.%s) CHLTYPE(CLUSRCVR) CONNAME('%s') BATCHSZ(%d) CLWLWGHT(%d) MRRTY(%d) MRTMR(%d) %s",
		s.name, conname, pick(d, 1, 2, 50), pick(d, 10, 50, 99),
		pick(d, 0, 999999999, 999999999, 999999999, 999999999), retryAfter.Milliseconds(), common)
	if repository := (s.index + 1) % repositories; repository != s.index {
		s.define("DEFINE CHANNEL(TO.QM%d) CHLTYPE(CLUSSDR) CONNAME('%s') %s", repository, s.sites[repository].conname(), common)
	}
}

func (s *site) conname() string {
	var entries []string
	for number := range s.instanceCount {
		entries = append(entries, fmt.Sprintf("%v(%d)", instanceAddress(s.index, number), listenerPort))
	}
	return strings.Join(entries, ",")
}

func (s *site) logf(format string, args ...any) { s.trace.add(s.name, format, args...) }

// breach reports one, and marks its place in the trace.
func (s *site) breach(b audit.Breach, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	s.logf("BREACH, %v: %s", b, text)
	s.audit.Found(b, "%s, on %s", text, s.name)
}
