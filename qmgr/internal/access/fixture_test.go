package access

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"slices"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
)

// fixture is Clients on a store in memory. It stands in for the queue manager's other parts.
type fixture struct {
	*Clients
	t       *testing.T
	lock    pace.Mutex
	store   *store.Store
	catalog *catalog.Catalog
	// The names for which each method of Destinations says yes.
	local, members, multicast, remote []string
}

func (f *fixture) HasLocalQueue(name string) bool    { return slices.Contains(f.local, name) }
func (f *fixture) HasMember(name string) bool        { return slices.Contains(f.members, name) }
func (f *fixture) OnlyMulticast(name, _ string) bool { return slices.Contains(f.multicast, name) }
func (f *fixture) TopicsAbove(text string) []string  { return f.catalog.Topics.NamesAbove(text) }
func (f *fixture) TopicOf(string) string             { return "" }
func (f *fixture) OnlyRemote(name string) bool       { return slices.Contains(f.remote, name) }

func (f *fixture) UseOperator(*tls.Certificate, *x509.CertPool) error { return nil }

func (*fixture) SetRevocations(func([][]*x509.Certificate) error) {}

// newFixture has the channel APPS, whose MCAUSER, app, may connect. A failed login is answered at once.
func newFixture(t *testing.T) *fixture {
	f := loadFixture(t, memory.NewImage())
	f.define(mqsc.KindIDPWOS, "QUICK", map[mqsc.Attr]string{"FAILDLAY": "0", "CHCKCLNT": "OPTIONAL"})
	f.define(mqsc.KindQMgr, "", map[mqsc.Attr]string{"CONNAUTH": "QUICK"})
	f.define(mqsc.KindAMQP, "APPS", map[mqsc.Attr]string{"MCAUSER": "app", "MAXINST": "2"})
	f.grant(auth.Manager, "", "CONNECT")
	return f
}

func loadFixture(t *testing.T, image *memory.Image) *fixture {
	f := &fixture{t: t}
	f.store = store.New(memory.Open(image, nil), &f.lock)
	t.Cleanup(func() { check(t, f.store.Close()) })
	certificates, err := LoadCertificates(t.TempDir(), f)
	check(t, err)
	f.lock.Lock()
	defer f.lock.Unlock()
	f.catalog, err = catalog.Load("QM", f.store)
	check(t, err)
	f.Clients, err = Load(Config{
		Name: "QM1", Lock: &f.lock, Store: f.store, Definitions: f.catalog, Destinations: f,
		Certificates: certificates, Log: slog.New(slog.DiscardHandler), Changed: func() {},
	})
	check(t, err)
	check(t, f.store.LoadMessages(func(store.Message) error { return nil }))
	return f
}

func (f *fixture) define(kind mqsc.Kind, name string, values map[mqsc.Attr]string) {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.catalog.Set(mqsc.Object{Kind: kind, Name: name, Values: values})
	f.PolicyChanged()
}

// grant replaces the rights of the user app on one object.
func (f *fixture) grant(of auth.ObjectType, profile, rights string) {
	f.define(mqsc.KindAuthRec, string(of)+" "+profile, map[mqsc.Attr]string{
		"ENTITY": "app", "ENTTYPE": "PRINCIPAL", "OBJTYPE": string(of), "PROFILE": profile, "AUTHLIST": rights,
	})
}

// try connects through APPS, with what the login adds to that.
func (f *fixture) try(login Login, disconnect func(error)) (*Connection, error) {
	login.Door, login.Channel, login.Address = DoorAMQP, "APPS", "127.0.0.1:40000"
	c, err := f.Connect(context.Background(), login, disconnect)
	if err == nil {
		f.t.Cleanup(c.Close)
	}
	return c, err
}

func (f *fixture) connect(login Login) *Connection {
	f.t.Helper()
	c, err := f.try(login, nil)
	check(f.t, err)
	return c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantReason(t *testing.T, what string, err error, want reason.Code) {
	t.Helper()
	if err == nil || reason.Of(err) != want {
		t.Errorf("%s: got %v, want reason %d", what, err, want)
	}
}
