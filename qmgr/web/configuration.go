package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/internal/access"
)

// These paths are Siding's own. They serve siding apply, siding dump and siding mqsc --plan.
const (
	applyPath = "/admin/action/qmgr/{qmgr}/apply"
	dumpPath  = "/admin/action/qmgr/{qmgr}/dump"
	planPath  = "/admin/action/qmgr/{qmgr}/plan"
)

type dumpReply struct {
	Script  string   `json:"script"`
	Notices []string `json:"notices,omitempty"`
}

func (c *call) apply() error {
	// Reconcile refuses and logs any other user, whose body is not worth its memory.
	var config admin.Configuration
	if c.connection.AllowAdmin() == nil {
		if err := c.readJSON(admin.MaxEncodedConfigurationBytes, &config); err != nil {
			return err
		}
	}
	done, err := c.admin.Reconcile(c.ctx, c.connection, config)
	if err != nil {
		return err
	}
	return c.writeJSON(http.StatusOK, done)
}

// dump is for admins, since it shows every rule and right, and a part of a dump could pass for all of it.
func (c *call) dump() error {
	if err := c.connection.AllowAdmin(); err != nil {
		return c.connection.Refused(access.Requesting, "siding dump", err)
	}
	var options mqsc.DumpOptions
	if err := c.readJSON(maxLoginBytes, &options); err != nil {
		return err
	}
	commands, notices := c.admin.Dump(options)
	return c.writeJSON(http.StatusOK, dumpReply{strings.Join(commands, ""), notices})
}

// Reconcile is admin.Admin's, through the REST API.
func (c *Client) Reconcile(ctx context.Context, config admin.Configuration) (done admin.Reconciliation, err error) {
	err = c.post(ctx, applyPath, config, &done)
	return done, err
}

// Dump writes the definitions as MQSC.
func (c *Client) Dump(ctx context.Context, options mqsc.DumpOptions, script io.Writer) (notices []string, err error) {
	var reply dumpReply
	if err := c.post(ctx, dumpPath, options, &reply); err != nil {
		return nil, err
	}
	_, err = io.WriteString(script, reply.Script)
	return reply.Notices, err
}

func (c *Client) post(ctx context.Context, path string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return fmt.Errorf("cannot encode the request: %w", err)
	}
	return c.exchange(ctx, http.MethodPost, strings.Replace(path, "{qmgr}", url.PathEscape(c.Name()), 1), body, answer)
}
