package admin

import (
	"context"
	"log/slog"
	"sync"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

// Plan runs one session's commands on an overlay, so that each sees the effects
// of those before it and the queue manager sees none. It runs one command at a time.
type Plan struct {
	admin   *Admin
	overlay *overlay
}

// NewPlan begins a plan.
func (a *Admin) NewPlan() *Plan {
	o := newOverlay(a.manager)
	return &Plan{&Admin{manager: o, log: slog.New(slog.DiscardHandler), defining: new(sync.Mutex)}, o}
}

// ExecuteAs is Admin.ExecuteAs, but a command that would succeed has Changes in place of its message.
func (p *Plan) ExecuteAs(ctx context.Context, c *qmgr.Connection, text string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	return p.execute(ctx, c, text, emit)
}

func (p *Plan) execute(ctx context.Context, who caller, text string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	command, err := mqsc.Statement{Text: text}.Parse()
	if err != nil || command.Verb == mqsc.Display {
		return p.admin.execute(ctx, who, text, emit)
	}
	p.overlay.changes, p.overlay.acted = nil, false
	outcome, err := p.admin.run(ctx, who, command, func(message mqsc.Message) error {
		if message.ID == command.Done().ID {
			return nil
		}
		return emit(message)
	})
	outcome.Changes = p.overlay.changes
	if p.overlay.acted && outcome.Reason == 0 {
		// The command was not really run, so its notices would report results that never happened.
		outcome.Notices = nil
		outcome.Changes = append(outcome.Changes, runOf(command))
	}
	return outcome, err
}
