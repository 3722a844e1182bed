package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// DefaultPort is the port of a listener or CONNAME that names none.
const DefaultPort = 1414

// Manager is the queue manager's own definition.
type Manager struct {
	Repositories []string
	// DefaultTransmit is DEFXMITQ, and QueuePerChannel DEFCLXQ(CHANNEL).
	DefaultTransmit string
	QueuePerChannel bool
	MaxUncommitted  int
	MaxMessage      int
	MaxChannels     int
	MaxDuplicateIDs int
	UseLocal        bool
	PeerTimeout     time.Duration
	Events          EventSwitches
	policy          overrides
}

func (c *Catalog) managerOf(o mqsc.Object) *Manager {
	return &Manager{
		Repositories:    c.clusters(o, "REPOS", "REPOSNL"),
		DefaultTransmit: o.Text("DEFXMITQ"),
		QueuePerChannel: o.Text("DEFCLXQ") == "CHANNEL",
		MaxUncommitted:  o.Int("MAXUMSGS"),
		MaxMessage:      o.Int("MAXMSGL"),
		MaxChannels:     o.Int("CLWLMRUC"),
		MaxDuplicateIDs: o.Int("MAXDUPID"),
		UseLocal:        o.Text("CLWLUSEQ") == string(UseLocal),
		policy:          overridesOf(o),
		PeerTimeout:     seconds(o, "PEERTMO"),
		Events:          eventSwitchesOf(o),
	}
}

// UseQueue is a queue's CLWLUSEQ.
type UseQueue string

// The values of CLWLUSEQ, besides ANY.
const (
	UseLocal     UseQueue = "LOCAL"
	UseAsManager UseQueue = "QMGR"
)

// Queue is a local queue's definition. The embedded cluster.Queue is the part that is advertised to its clusters.
type Queue struct {
	cluster.Queue
	Clusters []string
	UseQueue UseQueue

	MaxDepth     int
	MaxMessage   int
	GetDisabled  bool
	FIFO         bool
	Exclusive    bool
	Transmission bool
	Events       DepthEvents
	// A Triggered transmission queue starts its channel: the one in TriggerData, if that names one.
	Triggered   bool
	TriggerData string

	// Permanent is AUTODEL(NO), whatever its policy says.
	Permanent bool

	// IsWild means that it is multicast, and that its address has wildcards.
	IsWild bool
	// Stream is STREAMQ, and MustStream is STRMQOS(MUSTDUP).
	Stream     string
	MustStream bool
	// LongestLife is CAPEXPRY, or zero for none.
	LongestLife time.Duration

	BackoutQueue string
	policy       overrides
}

func (c *Catalog) queueOf(o mqsc.Object) *Queue {
	q := &Queue{
		Queue:        advertisedOf(o, cluster.LocalQueue),
		Clusters:     c.clusters(o, "CLUSTER", "CLUSNL"),
		Triggered:    o.Text("TRIGGER") == "YES" && o.Text("TRIGTYPE") != "NONE",
		TriggerData:  o.Text("TRIGDATA"),
		UseQueue:     UseQueue(o.Text("CLWLUSEQ")),
		MaxDepth:     o.Int("MAXDEPTH"),
		Events:       depthEventsOf(o),
		MaxMessage:   o.Int("MAXMSGL"),
		GetDisabled:  o.Text("GET") == "DISABLED",
		FIFO:         o.Text("MSGDLVSQ") == "FIFO",
		Exclusive:    o.Text("SHARE") == "NO" || o.Text("DEFSOPT") == "EXCL",
		Transmission: o.Text("USAGE") == "XMITQ",
		policy:       overridesOf(o),
		Permanent:    o.Text("AUTODEL") == "NO" || o.IsTemplate() || o.Text("USAGE") == "XMITQ",
		BackoutQueue: o.Text("BOQNAME"),
		Stream:       acting(o, "STREAMQ"),
		MustStream:   o.Text("STRMQOS") == "MUSTDUP",
		LongestLife:  tenths(acting(o, "CAPEXPRY")),
	}
	q.IsWild = q.Multicast && topic.IsWild(q.Address)
	if q.IsWild {
		q.Reader = o.Text("SUBUSER")
	}
	return q
}

func advertisedOf(o mqsc.Object, kind cluster.QueueKind) cluster.Queue {
	return cluster.Queue{
		Name:              o.Name,
		Kind:              kind,
		Description:       o.Text("DESCR"),
		Rank:              uint8(o.Int("CLWLRANK")),
		Priority:          uint8(o.Int("CLWLPRTY")),
		PutDisabled:       o.Text("PUT") == "DISABLED",
		Binding:           cluster.Binding(o.Text("DEFBIND")),
		Address:           o.Text("ADDRESS"),
		Multicast:         o.Text("ROUTING") == "MULTICAST",
		Temporary:         o.Text("DEFTYPE") == "TEMPDYN",
		Filter:            o.Text("FILTER"),
		NoLocal:           o.Text("NOLOCAL"),
		DefaultPriority:   uint8(o.Int("DEFPRTY")),
		DefaultPersistent: o.Text("DEFPSIST") == "YES",
	}
}

// clusters returns the one cluster that an object names, or those of its namelist. A default object is in none.
func (c *Catalog) clusters(o mqsc.Object, one, list mqsc.Attr) []string {
	names := o.Text(one)
	if names == "" && o.Text(list) != "" {
		namelist, _ := c.Object(mqsc.FamilyNamelist, o.Text(list))
		names = namelist.Text("NAMES")
	}
	if o.IsTemplate() {
		return nil
	}
	return slices.Compact(slices.Sorted(strings.FieldsFuncSeq(names, func(r rune) bool { return r == ',' || r == ' ' })))
}

// Alias is a name for something else: a QALIAS, a QREMOTE or a queue manager alias.
type Alias struct {
	cluster.Queue
	Clusters []string
	// Target is TARGET or RNAME, and Manager RQMNAME.
	Target, Manager string
	TransmitQueue   string
	GetDisabled     bool
	// Topic means that Target is a TOPIC. A dormant alias of one cannot be opened.
	Topic, Dormant bool
	// LongestLife is CAPEXPRY, or zero for none.
	LongestLife time.Duration
}

func (c *Catalog) aliasOf(o mqsc.Object) *Alias {
	kind := cluster.AliasQueue
	switch {
	case o.Kind == mqsc.KindQRemote && o.Text("RNAME") == "":
		kind = cluster.ManagerAlias
	case o.Kind == mqsc.KindQRemote:
		kind = cluster.RemoteQueue
	}
	return &Alias{
		Queue:         advertisedOf(o, kind),
		Clusters:      c.clusters(o, "CLUSTER", "CLUSNL"),
		Target:        cmp.Or(o.Text("TARGET"), o.Text("RNAME")),
		Manager:       o.Text("RQMNAME"),
		TransmitQueue: o.Text("XMITQ"),
		GetDisabled:   o.Text("GET") == "DISABLED",
		Topic:         o.Text("TARGTYPE") == "TOPIC",
		Dormant:       o.Dormant("TARGTYPE"),
		LongestLife:   tenths(acting(o, "CAPEXPRY")),
	}
}

// Channel is the definition of one end of a channel between queue managers.
type Channel struct {
	cluster.Receiver
	Kind mqsc.Kind
	// TransmitQueue is what an SDR or SVR sends from.
	TransmitQueue string
	Clusters      []string
	UseDeadQueue  bool
	// Contact marks a sender that only swaps records with whoever answers.
	Contact bool
}

func (c *Catalog) channelOf(o mqsc.Object) *Channel {
	return &Channel{
		Receiver: cluster.Receiver{
			Name:           o.Name,
			Conname:        o.Text("CONNAME"),
			Description:    o.Text("DESCR"),
			Rank:           uint8(o.Int("CLWLRANK")),
			Priority:       uint8(o.Int("CLWLPRTY")),
			NetPriority:    uint8(o.Int("NETPRTY")),
			Weight:         uint8(o.Int("CLWLWGHT")),
			BatchSize:      o.Int("BATCHSZ"),
			MaxMessage:     o.Int("MAXMSGL"),
			Heartbeat:      seconds(o, "HBINT"),
			Disconnect:     seconds(o, "DISCINT"),
			ShortRetries:   o.Int("SHORTRTY"),
			ShortTimer:     seconds(o, "SHORTTMR"),
			LongRetries:    o.Int("LONGRTY"),
			LongTimer:      seconds(o, "LONGTMR"),
			MessageRetries: o.Int("MRRTY"),
			MessageTimer:   time.Duration(o.Int("MRTMR")) * time.Millisecond,
		},
		Kind:          o.Kind,
		TransmitQueue: o.Text("XMITQ"),
		Clusters:      c.clusters(o, "CLUSTER", "CLUSNL"),
		UseDeadQueue:  o.Text("USEDLQ") != "NO",
		Contact:       o.Text("CONTACT") == "YES" || strings.Contains(o.Name, mqsc.NameInsert),
	}
}

// Clustered reports whether it is a cluster channel, and not one between two queue managers alone.
func (c *Channel) Clustered() bool { return c.Kind == mqsc.KindClusSdr || c.Kind == mqsc.KindClusRcvr }

// Listener is a listener's definition.
type Listener struct {
	Name    string
	Address string
	Port    int
	// Automatic listeners start with the queue manager.
	Automatic bool
}

func listenerOf(o mqsc.Object) *Listener {
	return &Listener{
		Name:      o.Name,
		Address:   o.Text("IPADDR"),
		Port:      cmp.Or(o.Int("PORT"), DefaultPort),
		Automatic: o.Text("CONTROL") != "MANUAL" && !o.IsTemplate(),
	}
}

func seconds(o mqsc.Object, attr mqsc.Attr) time.Duration {
	return time.Duration(o.Int(attr)) * time.Second
}

// tenths reads a number of tenths of a second. A word in its place is zero.
func tenths(text string) time.Duration {
	n, _ := strconv.Atoi(text)
	return time.Duration(n) * time.Second / 10
}

// ShareCluster reports whether two lists of clusters have one in common.
func ShareCluster(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}
