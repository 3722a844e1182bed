// Package standby is what the front doors of a replicated queue manager's instance have
// while no queue manager is open there: the group's state, a refusal that names the active
// instance, and logins that are checked against this instance's copy of the store.
//
// It never writes to the store. Every method is safe for concurrent use.
package standby

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// recheckLead is how often a client that waits for the queue manager to open looks whether this instance still leads.
const recheckLead = 20 * time.Millisecond

// Node is this instance's part in its group.
type Node interface {
	store.RecordReader
	Status() replica.Status
	Handover(ctx context.Context, to string) (active string, err error)
}

// Config is what an Instance is made from.
type Config struct {
	// Name is the queue manager's.
	Name string
	Node Node
	// CertificateDir has the operator's certificates, and KeyFile is the cluster key.
	CertificateDir, KeyFile string
	Log                     *slog.Logger
}

// Instance is one instance of a replicated queue manager, whichever role it has.
type Instance struct {
	Node
	Name string
	log  *slog.Logger

	certificates        *access.Certificates
	clients             *access.Clients
	certificatesReading reading
	policyReading       reading

	mu pace.Mutex
	// open is closed while the queue manager is open.
	open chan struct{}
}

// New reads the operator's certificates, so that a bad one shows now and not at a failover.
func New(c Config) (*Instance, error) {
	trust, err := channel.LoadTrust(c.KeyFile, c.Name)
	if err != nil {
		return nil, err
	}
	i := &Instance{Node: c.Node, Name: c.Name, log: c.Log, open: make(chan struct{})}
	if i.certificates, err = access.LoadCertificates(c.CertificateDir, trust); err != nil {
		return nil, err
	}
	i.clients = access.OnReplica(access.Config{Name: c.Name, Started: time.Now(), Lock: &i.mu, Certificates: i.certificates, Log: c.Log})
	return i, nil
}

// Opened says that the queue manager is now open here, until the function that it returns is called.
func (i *Instance) Opened() (closing func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	close(i.open)
	return func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.open = make(chan struct{})
	}
}

// AwaitOpen reports whether the queue manager is open here. While this instance leads and is opening or
// closing it, AwaitOpen waits for the outcome, so that a client is never sent from the active instance to itself.
func (i *Instance) AwaitOpen(ctx context.Context) bool {
	for ctx.Err() == nil {
		i.mu.Lock()
		open := i.open
		i.mu.Unlock()
		select {
		case <-open:
			return true
		default:
		}
		if status := i.Status(); status.Active != status.Self {
			return false
		}
		select {
		case <-open:
		case <-ctx.Done():
		case <-time.After(recheckLead):
		}
	}
	return false
}

// Refusal is the owner's answer to what only the active instance does.
func (i *Instance) Refusal() *reason.Error {
	status := i.Status()
	why := fmt.Sprintf("no instance of queue manager %s is active: %s", i.Name, strings.TrimSuffix(status.Waiting, "."))
	for _, instance := range status.Instances {
		if instance.Name == status.Active {
			why = fmt.Sprintf("instance %s of queue manager %s is a replica; the active instance is %s, on host %s", status.Self, i.Name, instance.Name, instance.Host())
		}
	}
	if status.Active == status.Self {
		why = fmt.Sprintf("instance %s of queue manager %s has just become the active one; connect again", status.Self, i.Name)
	}
	return notAvailable(why)
}

// PublicRefusal is Refusal for someone who has not logged in. It names no queue manager and no host.
func (i *Instance) PublicRefusal() *reason.Error {
	status := i.Status()
	switch status.Active {
	case "":
		return notAvailable("this instance is a replica, and no instance is active")
	case status.Self:
		return notAvailable("this instance is changing its role")
	}
	return notAvailable("this instance is a replica; the active instance is " + status.Active)
}

func notAvailable(why string) *reason.Error {
	return &reason.Error{Code: reason.NotAvailable, Text: fmt.Sprintf("%s (%d)", why, int(reason.NotAvailable))}
}
