package main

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

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/siding-mq/siding/qmgr/web"
)

const passwordVariable = "SIDING_PASSWORD"

// defaultPorts has the schemes that a URL may have.
var defaultPorts = map[string]string{"amqp": "5672", "amqps": "5671", "http": "80", "https": "443"}

// remoteOptions are the flags that go with a URL in place of a queue manager's name.
type remoteOptions struct{ authorities, certificate, key string }

func (o *remoteOptions) addFlags(cmd *cobra.Command, scheme string) {
	cmd.Long += fmt.Sprintf(`

QM may be a URL, to reach another host: %ss://USER@HOST:PORT, or %[1]s://
without TLS. The password comes from $%s, or else from a prompt.`, scheme, passwordVariable)
	flags := cmd.Flags()
	flags.StringVar(&o.authorities, "ca", "", "with a URL, trust the authorities in the PEM `FILE` instead of the system's")
	flags.StringVar(&o.certificate, "cert", "", "with a URL, present the client certificate in the PEM `FILE`")
	flags.StringVar(&o.key, "key", "", "the PEM `FILE` of that certificate's key (default: the --cert file)")
}

// endpoint is a queue manager on the network, and how to log in to it.
type endpoint struct {
	// url has only the scheme, host and port, so it is safe to show.
	url url.URL
	// manager is the name that the URL's path gave, if any.
	manager        string
	user, password string
	// tls is nil for a scheme without it.
	tls *tls.Config
}

// isURL tells a URL from a name, which has no colon.
func isURL(target string) bool { return strings.Contains(target, "://") }

// withoutLogin returns a name or a URL as it may be shown, even if it is malformed.
func withoutLogin(target string) string {
	if scheme, rest, ok := strings.Cut(target, "://"); ok {
		return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
	}
	return target
}

// resolve returns nil for a queue manager's name. A URL must have the scheme, or that with an s.
func (o remoteOptions) resolve(target, scheme string) (*endpoint, error) {
	if !strings.HasPrefix(strings.ToLower(target), scheme+"s://") && o != (remoteOptions{}) {
		return nil, fmt.Errorf("--ca, --cert and --key need a URL that starts with %ss://", scheme)
	}
	if !isURL(target) {
		return nil, nil
	}
	// The parser's own error would repeat the password.
	u, err := url.Parse(target)
	if err != nil || strings.TrimSuffix(u.Scheme, "s") != scheme || u.Hostname() == "" || u.RawQuery+u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, fmt.Errorf("%s is not a URL that this command takes; write %ss://USER@HOST:PORT, or %[2]s:// without TLS", withoutLogin(target), scheme)
	}
	e := &endpoint{
		url:     url.URL{Scheme: u.Scheme, Host: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))},
		manager: strings.TrimPrefix(u.Path, "/"), user: u.User.Username(),
	}
	if e.manager != "" && scheme != "http" {
		return nil, fmt.Errorf("%s must have no path; the queue is the next argument", withoutLogin(target))
	}
	if u.Scheme != scheme {
		if e.tls, err = o.tlsConfig(u.Hostname()); err != nil {
			return nil, err
		}
	}
	e.password, _ = u.User.Password()
	if e.password = cmp.Or(e.password, os.Getenv(passwordVariable)); e.password == "" && e.user != "" {
		e.password, err = askPassword(e.user)
	}
	return e, err
}

func (o remoteOptions) tlsConfig(host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host}
	if o.authorities != "" {
		text, err := os.ReadFile(o.authorities)
		if err != nil {
			return nil, fmt.Errorf("cannot read --ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--ca %s holds no certificate in PEM form", o.authorities)
		}
	}
	if o.certificate == "" && o.key != "" {
		return nil, errors.New("--key needs --cert")
	}
	if o.certificate != "" {
		own, err := tls.LoadX509KeyPair(o.certificate, cmp.Or(o.key, o.certificate))
		if err != nil {
			return nil, fmt.Errorf("cannot use --cert %s: %w", o.certificate, err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	return config, nil
}

// askPassword uses the terminal itself, since standard input may hold commands or messages.
func askPassword(user string) (string, error) {
	none := fmt.Errorf("user %s needs a password; set $%s, or type it at a terminal", user, passwordVariable)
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

func (e *endpoint) dialREST(ctx context.Context) (*web.Client, error) {
	client, err := web.Dial(ctx, web.Remote{URL: e.url.String(), Manager: e.manager, User: e.user, Password: e.password, TLS: e.tls})
	return client, adviseOnTrust(err)
}

func (e *endpoint) dial(ctx context.Context) (conn net.Conn, err error) {
	// A dialer shares its timeout among a host's addresses, so a dead first one does not use it all.
	dialer := &net.Dialer{Timeout: connectTimeout}
	if e.tls != nil {
		conn, err = (&tls.Dialer{NetDialer: dialer, Config: e.tls}).DialContext(ctx, "tcp", e.url.Host)
	} else {
		conn, err = dialer.DialContext(ctx, "tcp", e.url.Host)
	}
	if err != nil {
		return nil, adviseOnTrust(fmt.Errorf("cannot reach %s (2059): %w", &e.url, err))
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
