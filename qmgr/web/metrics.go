package web

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

// The names and labels are a promise. docs/monitoring.md lists them, and a test checks that list.
var (
	handlesOpen  = gauge("handles", "Open producers and consumers.")
	readiness    = gauge("ready", "1 if /readyz succeeds, else 0.")
	deadLetters  = gauge("dead_letters", "Messages on the queue manager's DEADQ.", "queue")
	duplicateIDs = gauge("duplicate_ids", "Duplicate ids that the queue manager remembers.")
	discarded    = counter("discarded_messages_total", "Messages that the queue manager has discarded.", "reason")

	startupFailures = gauge("startup_failed_commands", "Commands of its start-up files that failed when those were applied.")

	queueDepth     = gauge("queue_depth", "Messages on the queue: its CURDEPTH.", "queue")
	queueMaxDepth  = gauge("queue_max_depth", "The queue's MAXDEPTH.", "queue")
	queueAge       = gauge("queue_oldest_age_seconds", "How long the oldest ready message has been on the queue, or 0.", "queue")
	queueUnsettled = gauge("queue_unsettled_messages", "Messages that are with a consumer and not yet acknowledged.", "queue")
	queueConsumers = gauge("queue_consumers", "Consumers, without browsers.", "queue")
	queueProducers = gauge("queue_producers", "Open handles that may put to the queue.", "queue")
	queuePuts      = counter("queue_puts_total", "Messages that have arrived, by any way.", "queue")
	queueGets      = counter("queue_gets_total", "Messages that consumers have accepted.", "queue")
	queueExpired   = counter("queue_expired_total", "Messages whose time ran out on the queue.", "queue")
	queueMovedIn   = counter("queue_redistributed_in_total", "Messages redistributed from another member.", "queue")
	queueMovedOut  = counter("queue_redistributed_out_total", "Messages redistributed to another member.", "queue")

	channelState    = gauge("channel_state", "Instances of the channel in each state.", "channel", "type", "state")
	channelMessages = counter("channel_messages_total", "Messages carried since the channel started.", "channel", "type", "from")
	channelBytes    = counter("channel_bytes_total", "Bytes of messages carried since the channel started.", "channel", "type", "from")

	laneLabels     = []string{"channel", "destination", "queue"}
	laneWaiting    = gauge("lane_waiting_messages", "Messages that have not been sent.", laneLabels...)
	laneBound      = gauge("lane_bound_messages", "Waiting messages that cannot be rerouted.", laneLabels...)
	laneInDoubt    = gauge("lane_in_doubt_messages", "Messages that await the receiver's confirmation.", laneLabels...)
	laneUnresolved = gauge("lane_unresolved_messages", "Messages that await RESOLVE CHANNEL.", laneLabels...)
	laneAge        = gauge("lane_oldest_age_seconds", "How long the oldest message has been on the transmission queue.", laneLabels...)
	laneParked     = gauge("lane_parked_messages", "Messages that something holds up, by the WHY of DISPLAY XMITSTAT.", append(laneLabels, "why")...)

	commitLatency = gauge("store_commit_duration_seconds", "How long commits took, each with its sync.")
	commitRunning = gauge("store_commit_running_seconds", "How long the commit under way has taken, or 0.")
	checkpoints   = counter("store_checkpoints_total", "Checkpoints that have moved what is alive from the log to Badger.")
	checkpointing = gauge("store_checkpoint_running", "1 while a checkpoint is writing.")
	diskUsed      = gauge("store_bytes", "Disk space that the store takes.")
	diskFree      = gauge("disk_free_bytes", "Free space on the store's file system.")
	diskSize      = gauge("disk_size_bytes", "Size of the store's file system.")
	diskReserve   = gauge("disk_reserve_bytes", "The free space below which puts are refused.")
)

// maxLabels leaves out qmgr, which every metric has first.
const maxLabels = 4

type metric struct {
	desc   *prometheus.Desc
	kind   prometheus.ValueType
	labels int
}

func gauge(name, help string, labels ...string) *metric {
	return &metric{prometheus.NewDesc("siding_"+name, help, append([]string{"qmgr"}, labels...), nil), prometheus.GaugeValue, len(labels)}
}

func counter(name, help string, labels ...string) *metric {
	m := gauge(name, help, labels...)
	m.kind = prometheus.CounterValue
	return m
}

type series struct {
	metric *metric
	labels [maxLabels]string
}

// readings are one scrape's values. They come from counters, and never from a walk over messages.
type readings struct {
	name string
	// manager and caller are nil on a replica.
	manager *qmgr.QueueManager
	caller  *qmgr.Connection
	now     time.Time
	values  map[series]float64
	store   qmgr.StoreStatus
}

// takeReadings leaves out the objects that the caller may not display.
func takeReadings(manager *qmgr.QueueManager, caller *qmgr.Connection) (*readings, error) {
	status, err := manager.StoreStatus()
	if err != nil {
		return nil, err
	}
	r := &readings{name: manager.Name(), manager: manager, caller: caller, now: time.Now(), values: map[series]float64{}, store: status}
	add(r, commitRunning, status.Committing.Seconds())
	add(r, checkpoints, status.Checkpoints.Finished)
	add(r, checkpointing, oneIf(status.Checkpoints.Running))
	add(r, diskUsed, status.Disk.Used)
	add(r, diskFree, status.Disk.Free)
	add(r, diskSize, status.Disk.Size)
	add(r, diskReserve, status.Disk.Reserve)
	own := manager.Status()
	add(r, handlesOpen, own.Handles)
	add(r, duplicateIDs, own.DuplicateIDs)
	add(r, readiness, oneIf(manager.Ready() == nil))
	for _, count := range manager.Discards() {
		add(r, discarded, count.Messages, count.Reason.String())
	}
	add(r, startupFailures, 0)
	for _, failure := range manager.StartupFailures() {
		add(r, startupFailures, failure.Count)
	}
	r.readGroup(manager.Group())
	r.readAudit()
	r.readMembers()
	r.readQueues()
	r.readChannels()
	r.readLanes()
	return r, nil
}

func (r *readings) readQueues() {
	settings, _ := r.manager.Object(mqsc.FamilyQMgr, "")
	for _, queue := range r.manager.Objects(mqsc.FamilyQueue) {
		name := queue.Name
		// Each temporary queue has a new name, and would leave a dozen series behind.
		if queue.Kind != mqsc.KindQLocal || queue.Text("DEFTYPE") == "TEMPDYN" || !r.shows(auth.Queue, name) {
			continue
		}
		status, ok := r.manager.QueueStatus(name)
		// Dozens of SYSTEM queues exist only so that IBM MQ's scripts run.
		unused := strings.HasPrefix(name, "SYSTEM.") && status.Depth+status.Consumers == 0 && status.Puts+status.Gets+status.Expired == 0
		if !ok || unused && name != settings.Text("DEADQ") && queue.Text("USAGE") != "XMITQ" {
			continue
		}
		add(r, queueDepth, status.Depth, name)
		add(r, queueMaxDepth, queue.Int("MAXDEPTH"), name)
		add(r, queueAge, r.age(status.Oldest), name)
		if queue.Text("USAGE") == "XMITQ" {
			continue // its traffic is its channels'
		}
		add(r, queueUnsettled, status.Unsettled, name)
		add(r, queueConsumers, status.Consumers, name)
		add(r, queueProducers, status.Producers, name)
		add(r, queuePuts, status.Puts, name)
		add(r, queueGets, status.Gets, name)
		add(r, queueExpired, status.Expired, name)
		add(r, queueMovedIn, status.MovedIn, name)
		add(r, queueMovedOut, status.MovedOut, name)
		if name == settings.Text("DEADQ") {
			add(r, deadLetters, status.Depth, name)
		}
	}
}

func (r *readings) readChannels() {
	for _, channel := range r.manager.Channels() {
		if !r.shows("CHANNEL", channel.Name) {
			continue
		}
		kind := string(channel.Kind)
		for _, state := range []peer.State{peer.Inactive, peer.Binding, peer.Running, peer.Retrying, peer.Stopped} {
			add(r, channelState, oneIf(state == channel.State), channel.Name, kind, string(state))
		}
		from := channel.Peer
		switch channel.Kind {
		case mqsc.KindAMQP:
			continue
		case mqsc.KindClusSdr, mqsc.KindSdr, mqsc.KindSvr:
			from = ""
		}
		add(r, channelMessages, channel.Messages, channel.Name, kind, from)
		add(r, channelBytes, channel.Bytes, channel.Name, kind, from)
	}
}

func (r *readings) readLanes() {
	for _, lane := range r.manager.Transmissions() {
		if lane.Channel != "" && !r.shows("CHANNEL", lane.Channel) {
			continue
		}
		labels := []string{lane.Channel, lane.Manager, lane.Queue}
		for _, passing := range []string{catalog.DynamicPrefix, "SUB.T."} {
			if strings.HasPrefix(lane.Queue, passing) {
				labels[2] = passing + "*"
			}
		}
		add(r, laneWaiting, lane.Waiting, labels...)
		add(r, laneBound, lane.Bound, labels...)
		add(r, laneInDoubt, lane.InDoubt, labels...)
		add(r, laneUnresolved, lane.Unresolved, labels...)
		if lane.Parked() {
			add(r, laneParked, lane.Total(), append(labels, string(lane.Why))...)
		}
		oldest := laneAge.with(labels)
		r.values[oldest] = max(r.values[oldest], r.age(lane.Oldest))
	}
}

func (r *readings) shows(of qmgr.ObjectType, name string) bool {
	return r.caller.Allow(auth.Display, of, name) == nil
}

func (r *readings) age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(0, r.now.Sub(since).Seconds())
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// add sums what has the same labels, such as a receiver's instances. A series given twice would fail the whole scrape.
func add[N int | int64 | uint64 | float64](r *readings, m *metric, value N, labels ...string) {
	r.values[m.with(labels)] += float64(value)
}

func (m *metric) with(labels []string) series {
	s := series{metric: m}
	for i, label := range labels {
		s.labels[i] = mqsc.Printable(label)
	}
	return s
}

// Describe says nothing, which tells the registry that the series differ from scrape to scrape.
func (r *readings) Describe(chan<- *prometheus.Desc) {}

// Collect hands over the readings.
func (r *readings) Collect(out chan<- prometheus.Metric) {
	for s, value := range r.values {
		out <- prometheus.MustNewConstMetric(s.metric.desc, s.metric.kind, value, append([]string{r.name}, s.labels[:s.metric.labels]...)...)
	}
	if r.manager == nil {
		return
	}
	count, buckets := r.store.Commits.Cumulative()
	out <- prometheus.MustNewConstHistogram(commitLatency.desc, count, r.store.Commits.Total.Seconds(), buckets, r.name)
}
