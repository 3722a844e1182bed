package standby

import (
	"context"
	"crypto/tls"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// maxAge is how long what was read is used, which bounds the reading that clients can cause.
const maxAge = time.Second

// A reading is done again when it is needed and older than maxAge.
type reading struct {
	mu  sync.Mutex
	at  time.Time
	err error
}

func (r *reading) refresh(read func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.at) > maxAge {
		r.err = read()
		r.at = time.Now()
	}
	return r.err
}

// Admit checks that a client may display the queue manager, by the users and rules in this
// instance's copy of the store. While it has no copy that it can read, it admits nobody.
// A client that has logged in may still get an error, for lack of the right.
func (i *Instance) Admit(ctx context.Context, login access.Login) (loggedIn bool, err error) {
	if err := i.policyReading.refresh(func() error { return i.clients.Follow(i.Node) }); err != nil {
		i.log.Debug("cannot check a login", "cause", err)
		return false, notAvailable("this instance has no copy of the users yet, so it cannot check a login")
	}
	client, err := i.clients.Connect(ctx, login, nil)
	if err != nil {
		return false, err
	}
	defer client.Close()
	i.mu.Lock()
	defer i.mu.Unlock()
	if refusal := client.Need(auth.Display, auth.Manager, ""); refusal != nil {
		return true, refusal
	}
	return true, nil
}

// ServerTLS returns the settings for the HTTP port. They follow the certificate files, since REFRESH SECURITY reaches only the active instance.
func (i *Instance) ServerTLS() (*tls.Config, error) {
	config, err := i.certificates.ServerTLS(func() string { return "" })
	if err != nil {
		return nil, err
	}
	current := config.Clone()
	current.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		_ = i.certificatesReading.refresh(i.reloadCertificates) // the old ones stay in use
		return config.GetConfigForClient(hello)
	}
	return current, nil
}

func (i *Instance) reloadCertificates() error {
	err := i.certificates.Reload()
	if err != nil {
		i.log.Warn("the certificates in use for HTTP stay", "cause", err)
	}
	return err
}
