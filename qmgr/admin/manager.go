package admin

import (
	"context"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/event"
)

// observer is the part of a queue manager that changes nothing. It is all that a plan can reach.
type observer interface {
	Err() error
	Name() string
	Status() qmgr.Status
	StoreStatus() (qmgr.StoreStatus, error)
	Group() *qmgr.GroupStatus
	Discards() []qmgr.DiscardCount
	Object(family mqsc.Family, name string) (mqsc.Object, bool)
	Objects(family mqsc.Family) []mqsc.Object
	QueueStatus(name string) (qmgr.QueueStatus, bool)
	Backlog(name string) qmgr.Diagnosis
	Transmissions() []qmgr.TransmitStatus
	ExplainRoute(qmgr.RouteQuery) ([]qmgr.RouteGroup, error)
	NearestDestinations(address string, visible func(string) bool) []string
	Examine(ctx context.Context, others bool) (findings []qmgr.Finding, examined []string)
	Channels() []qmgr.ChannelStatus
	Members() []qmgr.MemberStatus
	ClusterQueues() []qmgr.ClusterQueue
	MatchRules(qmgr.Caller) (rule mqsc.Object, user string, blocked bool)
	Connections() []qmgr.ConnectionStatus
	Listeners() []qmgr.ListenerStatus
	PortProblem() error
	Draining() bool
	ClientMove() (qmgr.ClientMove, <-chan struct{})
	Remainders() []qmgr.Remainder
	RanksPassed() []qmgr.Remainder
	DeadLetters(ctx context.Context, queue string) ([]qmgr.DeadLetters, error)
	Topics(pattern string) []qmgr.TopicStatus
	Subscriptions() []qmgr.SubscriptionStatus
	SharedTopics() []mqsc.Object
	Users() []qmgr.User
	Rights(auth.Entity, qmgr.ObjectType, string) string
	RecentEvents() []qmgr.RecentEvent
	CheckDefine(mqsc.Object) error
	CheckRedefine(mqsc.Object) error
	CheckDelete(family mqsc.Family, name string, purge bool) error
}

// manager is what commands run on: a queue manager, or a plan's overlay of one.
type manager interface {
	observer
	Define(mqsc.Object) error
	Delete(family mqsc.Family, name string, purge bool) error
	ReplaceRecords(remove, add []mqsc.Object) error
	ClearQueue(name string) error
	ClearRollback(peer string) error
	ResetStatistics(queue string) (qmgr.QueueStatistics, bool)
	RefreshEvents(event.Selection) (event.Refreshed, error)
	ClearRetained(pattern string) error
	StartListener(name string) error
	StopListener(name string) error
	StartChannel(name string) error
	StopChannel(name string, options qmgr.StopOptions) error
	PingChannel(ctx context.Context, name string) error
	ResetChannel(name string) error
	ResolveChannel(name string, commit bool) (int, error)
	Suspend(cluster string, suspended, force bool) error
	RefreshCluster(cluster string, repositories bool) error
	Drain(draining bool) error
	MoveClients(qmgr.ClientMove) error
	Release(member string) (qmgr.Unbound, error)
	MoveQueue(from, to string, add bool) (int, error)
	Replay(context.Context, qmgr.Replay) (qmgr.Replayed, error)
	StopConnection(id string) error
	RefreshCertificates() error
	RemoveMember(cluster, name, qmid string) error
}
