package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/admin"
)

const (
	maxPlansEach = 8
	planIdleTime = 15 * time.Minute
)

type (
	// planRequest begins a plan if it names none.
	planRequest struct {
		Plan    string `json:"plan,omitempty"`
		Command string `json:"command"`
	}
	planReply struct {
		Plan     string         `json:"plan"`
		Messages []mqsc.Message `json:"messages,omitempty"`
		mqsc.Outcome
	}
)

// plans keep what a plan's earlier commands would have changed, from one request to the next.
type plans struct {
	mu sync.Mutex
	// byUser has each user's latest, the least recently used first, so that one user cannot push out another's.
	byUser map[string][]*openPlan
}

type openPlan struct {
	id   string
	used time.Time // under plans.mu

	mu    sync.Mutex
	plan  *admin.Plan
	bytes int
}

// find begins a plan for a blank id. It returns nil for one that has ended, or is another user's.
func (p *plans) find(user, id string, begin func() *admin.Plan) *openPlan {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byUser == nil {
		p.byUser = map[string][]*openPlan{}
	}
	for name, own := range p.byUser {
		p.byUser[name] = slices.DeleteFunc(own, func(o *openPlan) bool { return time.Since(o.used) > planIdleTime })
		if len(p.byUser[name]) == 0 {
			delete(p.byUser, name)
		}
	}
	own := p.byUser[user]
	var found *openPlan
	switch i := slices.IndexFunc(own, func(o *openPlan) bool { return o.id == id }); {
	case i >= 0:
		found = own[i]
		own = slices.Delete(own, i, i+1)
	case id != "":
		return nil
	default:
		found = &openPlan{id: rand.Text(), plan: begin()}
		own = slices.Delete(own, 0, max(0, len(own)+1-maxPlansEach))
	}
	found.used, p.byUser[user] = time.Now(), append(own, found)
	return found
}

func (c *call) planCommand() error {
	var request planRequest
	if err := c.readJSON(maxCommandBytes, &request); err != nil {
		return err
	}
	open := c.plans.find(c.connection.User(), request.Plan, c.admin.NewPlan)
	if open == nil {
		return failf(http.StatusNotFound, "the plan has ended, since it was idle for %v, its user began %d others, or the queue manager restarted; begin it again", planIdleTime, maxPlansEach)
	}
	reply, err := open.execute(c, request.Command)
	if err != nil {
		return err
	}
	return c.writeJSON(http.StatusOK, reply)
}

func (o *openPlan) execute(c *call, command string) (reply planReply, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bytes += len(command)
	if o.bytes > admin.MaxConfigurationBytes {
		return reply, failf(http.StatusRequestEntityTooLarge, "the commands of one plan may have %d MiB together", admin.MaxConfigurationBytes>>20)
	}
	reply.Plan = o.id
	reply.Outcome, err = o.plan.ExecuteAs(c.ctx, c.connection, command, func(m mqsc.Message) error {
		reply.Messages = append(reply.Messages, m)
		return nil
	})
	return reply, err
}

// Plan has the commands that follow change nothing. Each tells what it would change, had those before it run.
func (c *Client) Plan() { c.planning = true }

func (c *Client) executeInPlan(ctx context.Context, command string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	var reply planReply
	if err := c.post(ctx, planPath, planRequest{c.plan, command}, &reply); err != nil {
		return mqsc.Outcome{}, cmp.Or(ctx.Err(), err)
	}
	c.plan = reply.Plan
	for _, m := range reply.Messages {
		if err := emit(m); err != nil {
			return reply.Outcome, err
		}
	}
	return reply.Outcome, nil
}
