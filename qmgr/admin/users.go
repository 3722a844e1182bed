package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

// Users are managed on the owner's socket but not in MQSC, so that no script, history or dump holds a password.
type (
	usersRequest struct {
		Change *qmgr.UserChange `json:"change,omitempty"`
	}
	usersReply struct {
		Users []qmgr.User `json:"users"`
	}
)

func (a *Admin) answerUsers(r *usersRequest) frame {
	if r.Change != nil {
		if err := a.served.ChangeUser(*r.Change); err != nil {
			return frame{Refusal: err.Error()}
		}
	}
	return frame{Users: &usersReply{a.served.Users()}}
}

// Users makes a change, unless it is nil, and returns the users. It is the client's only call: close it afterwards.
func (c *Client) Users(ctx context.Context, change *qmgr.UserChange) ([]qmgr.User, error) {
	defer context.AfterFunc(ctx, func() { _ = c.conn.SetDeadline(time.Now()) })()
	// A write fails when the server has closed, and then the read finds its reason.
	_ = json.NewEncoder(c.conn).Encode(request{Users: &usersRequest{change}})
	var reply frame
	if err := json.NewDecoder(c.input).Decode(&reply); err != nil {
		return nil, fmt.Errorf("lost the connection to the queue manager: %w", err)
	}
	if reply.Users == nil {
		return nil, errors.New(reply.Refusal)
	}
	return reply.Users.Users, nil
}
