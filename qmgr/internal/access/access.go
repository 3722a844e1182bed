// Package access is how clients get in: the users and their logins, the TLS certificates, and the
// TCP ports of AMQP channels. Package auth says what the rules allow; this one applies them to
// each connection and open handle, and applies them again whenever they change.
//
// Nothing stays open that could not be opened now. A refusal never tells a client whether
// a user or an object exists.
//
// Callers hold the queue manager's lock, unless a method or its type says otherwise.
package access

import (
	"log/slog"
	"sync"
	"time"
	"weak"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// Destinations says where names lead, on which some rights to put depend.
type Destinations interface {
	// HasLocalQueue reports whether a local queue of that name exists.
	HasLocalQueue(name string) bool
	// HasMember reports whether a queue manager of that name is known in a cluster.
	HasMember(name string) bool
	// OnlyMulticast reports whether a name is that of a topic alone, or leads to queues that are all multicast queues of that address.
	OnlyMulticast(name, address string) bool
	// TopicsAbove names the TOPICs at and above a topic string. TopicOf returns the string that an alias of a TOPIC stands for, or "".
	TopicsAbove(text string) []string
	TopicOf(alias string) string
	// OnlyRemote reports whether a name leads to queues, and all are on other queue managers.
	OnlyRemote(name string) bool
}

// Config is what Clients is made from.
type Config struct {
	// Name is the queue manager's, and Started is when this run of it began.
	Name    string
	Started time.Time

	Lock         pace.Locker
	Store        *store.Store
	Definitions  auth.Definitions
	Destinations Destinations
	Certificates *Certificates
	Log          *slog.Logger
	// Changed is called, under the lock, after the policy has changed.
	Changed func()
}

// Clients is who may connect to a queue manager, and who has.
type Clients struct {
	// Denied, if it is set, hears of what was refused for lack of a right.
	Denied func(Denial)

	config   Config
	journal  *journal
	verifier *auth.Verifier

	// users is replaced, never changed, since policies share it.
	users map[string]auth.User
	// policy is nil from a change until it is next needed, so a long script builds it once.
	policy      *auth.Policy
	connections map[*Connection]struct{}
	// perChannel counts each channel's connections, for MAXINST.
	perChannel map[string]int
	lastID     uint64
	tickets    []weak.Pointer[Ticket]
}

// Load reads the stored users.
func Load(config Config) (*Clients, error) {
	cs := newClients(config)
	return cs, userTable.Load(config.Store, func(name string, u auth.User) { cs.users[name] = u })
}

func newClients(config Config) *Clients {
	return &Clients{
		config: config, verifier: auth.NewVerifier(), journal: newJournal(config.Log),
		users: map[string]auth.User{}, connections: map[*Connection]struct{}{}, perChannel: map[string]int{},
	}
}

// Policy returns the policy in force.
func (cs *Clients) Policy() *auth.Policy {
	if cs.policy == nil {
		cs.policy = auth.NewPolicy(cs.config.Definitions, cs.users)
	}
	return cs.policy
}

// PolicyChanged follows a change to the users, the certificates or the definitions that auth.Governs names.
// It ends every ticket, connection and handle that would now be refused.
func (cs *Clients) PolicyChanged() {
	cs.policy = nil
	cs.recheckTickets()
	for c := range cs.connections {
		c.recheck()
	}
	cs.config.Changed()
}

// MayPut checks a put by a user who has no connection, such as the MCAUSER of a receiver. The manager may be blank.
func (cs *Clients) MayPut(user, queue, manager string) *reason.Error {
	if manager != "" {
		queue += "@" + manager
	}
	refusal, _ := (&Connection{clients: cs, user: user}).mayPut(queue)
	return refusal
}

// MayDeliver says why a channel's user may not give a publication to a subscription. It needs PUB on the topic, or PUT on the subscription.
func (cs *Clients) MayDeliver(user, topic, subscription string) *reason.Error {
	c := &Connection{clients: cs, user: user}
	if refusal, _ := c.mayPut(subscription); refusal == nil {
		return nil
	}
	return c.Need(auth.Publish, auth.Topic, topic)
}

// MayRead reports whether a user may subscribe to a topic string.
func (cs *Clients) MayRead(user, topic string) bool {
	return user == Owner || (&Connection{clients: cs, user: user}).MaySubscribe(topic) == nil
}

// definesQueue reports whether the queue manager has a queue definition of any type with that name.
func (cs *Clients) definesQueue(name string) bool {
	_, defined := cs.config.Definitions.Object(mqsc.FamilyQueue, name)
	return defined
}

// locked calls f under a lock.
func locked[T any](lock sync.Locker, f func() T) T {
	lock.Lock()
	defer lock.Unlock()
	return f()
}
