package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// dialTimeout leaves a busy queue manager time to say that it is busy.
const dialTimeout = 20 * time.Second

// Remote says where a queue manager's REST API is, and who is calling.
type Remote struct {
	// URL has the scheme, the host and the port.
	URL string
	// Manager, unless it is blank, is the name that the queue manager must have.
	Manager        string
	User, Password string
	TLS            *tls.Config
	// OrReplica takes a replica too, although that only shows and examines the instances.
	OrReplica bool
}

// Client runs commands on a queue manager through its REST API.
type Client struct {
	remote Remote
	http   *http.Client
	// planning is set by Plan, and plan is the id that the queue manager then gave.
	planning bool
	plan     string
}

// Dial checks the login, and learns the queue manager's name.
func Dial(ctx context.Context, remote Remote) (*Client, error) {
	// A dialer shares its own timeout among a host's addresses, so a dead first one does not use it all.
	dialer := &net.Dialer{Timeout: dialTimeout}
	c := &Client{remote: remote, http: &http.Client{
		// The idle timeout is below the server's, so that no command is sent down a connection that it is closing.
		Transport:     &http.Transport{DialContext: dialer.DialContext, TLSClientConfig: remote.TLS, IdleConnTimeout: idleTimeout / 2},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var list managerList
	err := c.exchange(ctx, http.MethodGet, managersPath, nil, &list)
	switch {
	case err != nil:
	case len(list.Managers) != 1:
		err = fmt.Errorf("%s is not the REST API of one queue manager", remote.URL)
	case remote.Manager != "" && remote.Manager != list.Managers[0].Name:
		err = fmt.Errorf("%s is queue manager %s, not %s", remote.URL, list.Managers[0].Name, remote.Manager)
	default:
		c.remote.Manager = list.Managers[0].Name
		return c, nil
	}
	c.http.CloseIdleConnections()
	return nil, err
}

// Name returns the queue manager's name.
func (c *Client) Name() string { return c.remote.Manager }

// Close ends the connection.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// Execute runs one command, and passes each message of the reply to emit. If ctx ends first the command may still take effect.
// An error that is a *qmgr.Refusal means that the command was not run.
func (c *Client) Execute(ctx context.Context, command string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	if c.planning {
		return c.executeInPlan(ctx, command, emit)
	}
	// Neither encoding can fail, since the values are only strings.
	text, _ := json.Marshal(command)
	body, _ := json.Marshal(commandRequest{Type: plainCommand, Parameters: map[string]json.RawMessage{"command": text}})
	var answer struct {
		Responses []commandResponse `json:"commandResponse"`
		commandEnd
	}
	path := strings.Replace(mqscPath, "{qmgr}", url.PathEscape(c.Name()), 1) + "?detail=true"
	if err := c.exchange(ctx, http.MethodPost, path, body, &answer); err != nil {
		return mqsc.Outcome{}, cmp.Or(ctx.Err(), err)
	}
	outcome := mqsc.Outcome{Reason: answer.ReasonCode, Notices: answer.Notices}
	for _, response := range answer.Responses {
		if response.Detail == nil {
			return outcome, fmt.Errorf("%s does not answer as Siding does", c.remote.URL)
		}
		outcome.Reason = cmp.Or(response.ReasonCode, outcome.Reason)
		if err := emit(*response.Detail); err != nil {
			return outcome, err
		}
	}
	return outcome, nil
}

func (c *Client) exchange(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprint(c.remote.URL, basePath, latest, path), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", jsonType)
	request.Header.Set("User-Agent", "siding mqsc")
	request.Header.Set(csrfHeader, "siding")
	if c.remote.OrReplica {
		request.Header.Set(replicaHeader, "yes")
	}
	if c.remote.User != "" {
		request.SetBasicAuth(c.remote.User, c.remote.Password)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach %s (2059): %w", c.remote.URL, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, paceBytes))
		var refusal errorBody
		if json.Unmarshal(text, &refusal) != nil || len(refusal.Error) == 0 {
			return fmt.Errorf("%s answered %s: %.100q", c.remote.URL, response.Status, bytes.TrimSpace(text))
		}
		entry := refusal.Error[0]
		return &reason.Error{Code: reason.Code(entry.ReasonCode), Text: strings.TrimPrefix(entry.Message, entry.ID+": ")}
	}
	text, err := io.ReadAll(response.Body)
	if err == nil {
		err = json.Unmarshal(text, answer)
	}
	if err != nil {
		return fmt.Errorf("cannot read the reply of %s: %w", c.remote.URL, err)
	}
	return nil
}
