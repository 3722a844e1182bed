package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

// maxGroup bounds the commands whose replies wait for one Sync.
const maxGroup = 1024

// stager is a queue manager whose Define does not wait for the disk.
type stager struct{ qmgr.Editor }

func (s stager) Define(object mqsc.Object) error { return s.Stage(object) }

// staging returns an Admin whose successes must not be reported before a Sync.
func (a *Admin) staging() *Admin {
	staging := *a
	staging.manager = stager{a.served.By(qmgr.Author{})}
	return &staging
}

// answerGroup runs commands, and writes their replies once all their changes are on disk.
func (a *Admin) answerGroup(ctx context.Context, who caller, commands []string, conn io.Writer) error {
	var replies bytes.Buffer
	staging, encoder := a.staging(), json.NewEncoder(&replies)
	for _, text := range commands {
		outcome, err := staging.execute(ctx, who, text, func(message mqsc.Message) error {
			return encoder.Encode(frame{Message: &message})
		})
		if err == nil {
			err = encoder.Encode(frame{Outcome: &outcome})
		}
		if err != nil {
			return err
		}
	}
	if err := a.served.Sync(); err != nil {
		_ = json.NewEncoder(conn).Encode(frame{Refusal: err.Error()}) // the connection ends either way
		return err
	}
	_, err := replies.WriteTo(conn)
	return err
}
