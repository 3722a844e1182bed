package web

import (
	"context"
	"net/http"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// usersPath is Siding's own. It serves siding user.
const usersPath = "/admin/action/qmgr/{qmgr}/users"

type usersRequest struct {
	Change *userChange `json:"change,omitempty"`
}

type userChange struct {
	Action   qmgr.UserAction `json:"action"`
	Name     string          `json:"name"`
	Password string          `json:"password,omitempty"`
	Admin    bool            `json:"admin,omitempty"`
	Groups   []string        `json:"groups,omitempty"`
}

type usersReply struct {
	Users []listedUser `json:"users"`
}

type listedUser struct {
	Name        string   `json:"name"`
	Admin       bool     `json:"admin"`
	Groups      []string `json:"groups,omitempty"`
	HasPassword bool     `json:"hasPassword"`
}

// users makes a change, if the request has one, and lists the users.
func (c *call) users() error {
	if err := c.connection.Refused(access.Requesting, "siding user", c.connection.AllowAdmin()); err != nil {
		return err
	}
	var request usersRequest
	if err := c.readJSON(maxLoginBytes, &request); err != nil {
		return err
	}
	if request.Change != nil {
		switch err := c.manager.By(c.connection.Author()).ChangeUser(qmgr.UserChange(*request.Change)); {
		case err != nil && c.manager.Err() != nil:
			return reason.InDoubt(err)
		case err != nil:
			return failf(http.StatusBadRequest, "%v", err)
		}
	}
	reply := usersReply{[]listedUser{}}
	for _, u := range c.manager.Users() {
		reply.Users = append(reply.Users, listedUser(u))
	}
	return c.writeJSON(http.StatusOK, reply)
}

// Users makes a change, unless it is nil, and returns the users. It needs an admin.
func (c *Client) Users(ctx context.Context, change *qmgr.UserChange) (users []qmgr.User, err error) {
	var reply usersReply
	err = c.post(ctx, usersPath, usersRequest{(*userChange)(change)}, &reply)
	for _, u := range reply.Users {
		users = append(users, qmgr.User(u))
	}
	return users, err
}
