package catalog

import (
	"cmp"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
)

// DefaultPort is the port of a listener or CONNAME that names none.
const DefaultPort = 1414

// Manager is the queue manager's own definition.
type Manager struct {
	Repository  string
	MaxMessage  int
	MaxChannels int
	UseLocal    bool
	PeerTimeout time.Duration
	policy      overrides
}

func managerOf(o mqsc.Object) *Manager {
	return &Manager{
		Repository:  o.Text("REPOS"),
		MaxMessage:  o.Int("MAXMSGL"),
		MaxChannels: o.Int("CLWLMRUC"),
		UseLocal:    o.Text("CLWLUSEQ") == string(UseLocal),
		policy:      overridesOf(o),
		PeerTimeout: seconds(o, "PEERTMO"),
	}
}

// UseQueue is a queue's CLWLUSEQ.
type UseQueue string

// The values of CLWLUSEQ, besides ANY.
const (
	UseLocal     UseQueue = "LOCAL"
	UseAsManager UseQueue = "QMGR"
)

// Queue is a local queue's definition. What it embeds is what its cluster is told.
type Queue struct {
	cluster.Queue
	Cluster  string
	UseQueue UseQueue

	MaxDepth     int
	MaxMessage   int
	GetDisabled  bool
	FIFO         bool
	Exclusive    bool
	Transmission bool

	BackoutQueue string
	policy       overrides
}

func queueOf(o mqsc.Object) *Queue {
	q := &Queue{
		Queue: cluster.Queue{
			Name:              o.Name,
			Description:       o.Text("DESCR"),
			Rank:              uint8(o.Int("CLWLRANK")),
			Priority:          uint8(o.Int("CLWLPRTY")),
			PutDisabled:       o.Text("PUT") == "DISABLED",
			Binding:           cluster.Binding(o.Text("DEFBIND")),
			Address:           o.Text("ADDRESS"),
			Multicast:         o.Text("ROUTING") == "MULTICAST",
			Filter:            o.Text("FILTER"),
			DefaultPriority:   uint8(o.Int("DEFPRTY")),
			DefaultPersistent: o.Text("DEFPSIST") == "YES",
		},
		UseQueue:     UseQueue(o.Text("CLWLUSEQ")),
		MaxDepth:     o.Int("MAXDEPTH"),
		MaxMessage:   o.Int("MAXMSGL"),
		GetDisabled:  o.Text("GET") == "DISABLED",
		FIFO:         o.Text("MSGDLVSQ") == "FIFO",
		Exclusive:    o.Text("SHARE") == "NO" || o.Text("DEFSOPT") == "EXCL",
		Transmission: o.Text("USAGE") == "XMITQ",
		policy:       overridesOf(o),
		BackoutQueue: o.Text("BOQNAME"),
	}
	if !o.IsTemplate() {
		q.Cluster = o.Text("CLUSTER")
	}
	return q
}

// Channel is the definition of a cluster sender or receiver.
type Channel struct {
	cluster.Receiver
	Cluster      string
	UseDeadQueue bool
	// Contact marks a sender that only swaps records with whoever answers.
	Contact bool
	// Restricted means that SSLPEER, SCYEXIT or a receiver's MCAUSER is set. None is enforced, so the channel does not run.
	Restricted bool
}

func channelOf(o mqsc.Object) *Channel {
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
		Cluster:      o.Text("CLUSTER"),
		UseDeadQueue: o.Text("USEDLQ") != "NO",
		Contact:      o.Text("CONTACT") == "YES",
		Restricted:   o.Kind == mqsc.KindClusRcvr && o.Text("MCAUSER") != "" || o.Text("SSLPEER") != "" || o.Text("SCYEXIT") != "",
	}
}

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
