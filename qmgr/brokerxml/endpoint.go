package brokerxml

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// An endpoint is where a connector leads or an acceptor listens. The host 0.0.0.0 is blank.
type endpoint struct {
	host string
	port uint64
}

var errNotTCP = errors.New("only tcp:// has a counterpart in Siding")

// parseEndpoint reads a URL whose properties have been expanded. Of its
// options it returns only the names, because their values include passwords.
func parseEndpoint(text string) (endpoint, []string, error) {
	base, query, _ := strings.Cut(text, "?")
	var options []string
	for _, option := range splitOptions(query) {
		options = append(options, shorten(option.name))
	}
	if problem := missingProperty(base); problem != "" {
		return endpoint{}, options, errors.New(problem)
	}
	base = strings.TrimSpace(base)
	bad := fmt.Errorf("%q is not an address: expected tcp://host:port, with a port from 1 to 65535", shorten(base))
	u, err := url.Parse(base)
	switch {
	case err != nil || u.Scheme == "" || u.Opaque != "":
		return endpoint{}, options, bad
	case u.Scheme != "tcp":
		return endpoint{}, options, errNotTCP
	}
	e := endpoint{host: strings.ToLower(cmp.Or(u.Hostname(), "localhost"))}
	if ip, err := netip.ParseAddr(e.host); err == nil && ip.IsUnspecified() {
		e.host = ""
	}
	e.port, err = strconv.ParseUint(cmp.Or(u.Port(), "61616"), 10, 16)
	if err != nil || !hostPattern.MatchString(e.host) {
		return endpoint{}, options, bad
	}
	if _, err := mqsc.ParseConname(e.conname()); err != nil {
		return endpoint{}, options, bad
	}
	return e, options, nil
}

var (
	hostPattern      = regexp.MustCompile(`^[a-z0-9_.:%-]{0,253}$`)
	notInChannelName = regexp.MustCompile(`[^A-Z0-9._]`)
)

type option struct{ name, value string }

func splitOptions(query string) []option {
	var options []option
	for _, part := range strings.FieldsFunc(query, func(r rune) bool { return r == ';' || r == '&' }) {
		if name, value, ok := strings.Cut(part, "="); ok {
			options = append(options, option{strings.TrimSpace(name), strings.TrimSpace(value)})
		}
	}
	return options
}

func (e endpoint) conname() string { return fmt.Sprintf("%s(%d)", e.host, e.port) }

func (e endpoint) loopback() bool {
	ip, err := netip.ParseAddr(e.host)
	return e.host == "localhost" || err == nil && ip.IsLoopback()
}

// canonical gives one spelling to the usual ways of naming this host.
func (e endpoint) canonical() endpoint {
	if e.host == "" || e.host == "localhost" {
		e.host = "127.0.0.1"
	}
	return e
}

// channelName fits a prefix of three characters, a host and a port into the 20
// that a channel's name may have. A host that does not fit as it is gets a hash.
func channelName(prefix, host string, port uint64) string {
	const room = 11
	label := notInChannelName.ReplaceAllString(strings.ToUpper(host), "_")
	if len(label) > room || strings.ToLower(label) != host {
		sum := sha256.Sum256([]byte(host))
		label = fmt.Sprintf("%.4s_%X", label, sum[:3])
	}
	return fmt.Sprintf("%s%s.%d", prefix, label, port)
}
