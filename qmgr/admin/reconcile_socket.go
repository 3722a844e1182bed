package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// MaxEncodedConfigurationBytes leaves room for a Configuration in JSON, which has the files in base64.
const MaxEncodedConfigurationBytes = MaxConfigurationBytes * 3 / 2

// answerReconcile reads the Configuration that follows a request for it, under a limit of its own.
func (a *Admin) answerReconcile(ctx context.Context, who caller, input *io.LimitedReader, decoder *json.Decoder) frame {
	input.N = MaxEncodedConfigurationBytes
	var config Configuration
	if err := decoder.Decode(&config); err != nil {
		return frame{Refusal: fmt.Sprintf("cannot read the files, which may have %d MiB together: %v", MaxConfigurationBytes>>20, err)}
	}
	done, err := a.reconcile(ctx, who, config)
	if err != nil {
		return frame{Refusal: err.Error()}
	}
	return frame{Reconciliation: &done}
}

// Reconcile is Admin.Reconcile over the socket. It is the client's only call: close it afterwards.
func (c *Client) Reconcile(ctx context.Context, config Configuration) (Reconciliation, error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	c.send(request{Reconcile: true})
	_ = json.NewEncoder(c.conn).Encode(config) // if the server has closed, the read finds its reason
	var reply frame
	if err := json.NewDecoder(c.input).Decode(&reply); err != nil {
		return Reconciliation{}, fmt.Errorf("lost the connection to the queue manager, which has all of the changes or none: %w", err)
	}
	if reply.Refusal == unknownRequest {
		return Reconciliation{}, errors.New("the queue manager runs a release that has no apply; restart it with this one")
	}
	if reply.Reconciliation == nil {
		return Reconciliation{}, errors.New(reply.Refusal)
	}
	return *reply.Reconciliation, nil
}
