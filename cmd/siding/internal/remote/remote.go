// Package remote reaches a queue manager on another host: it reads the URL that a command was
// given, finds the password and the certificates, and dials. Of several hosts it finds the active one. No error of its holds a password.
package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// PasswordVariable names the environment variable that may hold the password.
const PasswordVariable = "SIDING_PASSWORD"

// ConnectTimeout bounds the wait for a queue manager that is there but does not answer.
const ConnectTimeout = 10 * time.Second

// defaultPorts has the schemes that a URL may have.
var defaultPorts = map[string]string{"amqp": "5672", "amqps": "5671", "http": "80", "https": "443"}

// Options name the PEM files that go with a URL in place of a queue manager's name.
type Options struct{ Authorities, Certificate, Key string }

// Endpoint is a queue manager on the network, and how to log in to it.
type Endpoint struct {
	// URL has only the scheme, host and port, so it is safe to show.
	URL url.URL
	// manager is the name that the URL's path gave, if any.
	manager        string
	User, Password string
	// TLS is nil for a scheme without it.
	TLS *tls.Config
}

// IsURL tells a URL from a name, which has no colon.
func IsURL(target string) bool { return strings.Contains(target, "://") }

// WithoutLogin returns a name or a URL as it may be shown, even if it is malformed.
func WithoutLogin(target string) string {
	if scheme, rest, ok := strings.Cut(target, "://"); ok {
		return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
	}
	return target
}

// Resolve returns nil for a queue manager's name. A URL must have the scheme, or that with an s, and may have several hosts.
func (o Options) Resolve(target, scheme string) (Endpoints, error) {
	if !strings.HasPrefix(strings.ToLower(target), scheme+"s://") && o != (Options{}) {
		return nil, fmt.Errorf("--ca, --cert and --key need a URL that starts with %ss://", scheme)
	}
	if !IsURL(target) {
		return nil, nil
	}
	var all Endpoints
	for _, single := range splitHosts(target) {
		// The parser's own error would repeat the password.
		u, err := url.Parse(single)
		if err != nil || strings.Count(target, "://") > 1 || strings.TrimSuffix(u.Scheme, "s") != scheme || u.Hostname() == "" || u.RawQuery+u.Fragment != "" || strings.ContainsAny(u.Path, "@,") {
			return nil, fmt.Errorf("%s is not a URL that this command takes; write %ss://USER@HOST:PORT, or %[2]s:// without TLS, with any more hosts as ,HOST:PORT", WithoutLogin(target), scheme)
		}
		e := &Endpoint{
			URL:     url.URL{Scheme: u.Scheme, Host: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))},
			manager: strings.TrimPrefix(u.Path, "/"), User: u.User.Username(),
		}
		if e.manager != "" && scheme != "http" {
			return nil, fmt.Errorf("%s must have no path; the queue is the next argument", WithoutLogin(target))
		}
		if u.Scheme != scheme {
			if e.TLS, err = o.tlsConfig(u.Hostname()); err != nil {
				return nil, err
			}
		}
		e.Password, _ = u.User.Password()
		all = append(all, e)
	}
	return all, all.findPassword()
}

// splitHosts returns a URL for each host of one that may have several. All share its login and its path.
func splitHosts(target string) (singles []string) {
	scheme, authority, _ := strings.Cut(target, "://")
	path := ""
	if i := strings.IndexAny(authority, "/?#"); i >= 0 {
		authority, path = authority[:i], authority[i:]
	}
	login := authority[:strings.LastIndex(authority, "@")+1]
	for host := range strings.SplitSeq(authority[len(login):], ",") {
		singles = append(singles, scheme+"://"+login+host+path)
	}
	return singles
}

func (all Endpoints) findPassword() (err error) {
	password := cmp.Or(all[0].Password, os.Getenv(PasswordVariable))
	if password == "" && all[0].User != "" {
		password, err = askPassword(all[0].User)
	}
	for _, e := range all {
		e.Password = password
	}
	return err
}

func (o Options) tlsConfig(host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host}
	if o.Authorities != "" {
		text, err := os.ReadFile(o.Authorities)
		if err != nil {
			return nil, fmt.Errorf("cannot read --ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--ca %s holds no certificate in PEM form", o.Authorities)
		}
	}
	if o.Certificate == "" && o.Key != "" {
		return nil, errors.New("--key needs --cert")
	}
	if o.Certificate != "" {
		own, err := tls.LoadX509KeyPair(o.Certificate, cmp.Or(o.Key, o.Certificate))
		if err != nil {
			return nil, fmt.Errorf("cannot use --cert %s: %w", o.Certificate, err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	return config, nil
}

// askPassword uses the terminal itself, since standard input may hold commands or messages.
func askPassword(user string) (string, error) {
	none := fmt.Errorf("user %s needs a password; set $%s, or type it at a terminal", user, PasswordVariable)
	device, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", none
	}
	defer func() { _ = device.Close() }()
	// In raw mode Ctrl-C is a key, so the echo is always restored.
	before, err := term.MakeRaw(int(device.Fd()))
	if err != nil {
		return "", none
	}
	defer func() { _ = term.Restore(int(device.Fd()), before) }()
	if password, err := term.NewTerminal(device, "").ReadPassword("Password: "); err == nil && password != "" {
		return password, nil
	}
	return "", none
}

// Dial opens a TCP connection, with TLS if the scheme has it.
func (e *Endpoint) Dial(ctx context.Context) (conn net.Conn, err error) {
	// A dialer shares its timeout among a host's addresses, so a dead first one does not use it all.
	dialer := &net.Dialer{Timeout: ConnectTimeout}
	if e.TLS != nil {
		conn, err = (&tls.Dialer{NetDialer: dialer, Config: e.TLS}).DialContext(ctx, "tcp", e.URL.Host)
	} else {
		conn, err = dialer.DialContext(ctx, "tcp", e.URL.Host)
	}
	if err != nil {
		return nil, adviseOnTrust(fmt.Errorf("cannot reach %s (2059): %w", &e.URL, err))
	}
	return conn, nil
}

func adviseOnTrust(err error) error {
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return fmt.Errorf("%w; the port does not use TLS, so leave the s out of the URL's scheme", err)
	}
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return fmt.Errorf("%w; give that authority's certificate with --ca FILE", err)
	}
	return err
}
