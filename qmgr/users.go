package qmgr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const userTable store.Table[auth.User] = "user"

// User is one of the queue manager's own users.
type User struct {
	Name string
	// Admin may do anything.
	Admin       bool
	Groups      []string
	HasPassword bool
}

// UserAction says what a UserChange does.
type UserAction string

// The actions.
const (
	AddUser     UserAction = "add"
	RemoveUser  UserAction = "remove"
	SetPassword UserAction = "passwd"
	JoinGroups  UserAction = "join"
	LeaveGroups UserAction = "leave"
)

// UserChange is a change to one user.
type UserChange struct {
	Action UserAction
	Name   string
	// Password may be blank for AddUser: only a certificate or an MCAUSER can then name the user.
	Password string
	Admin    bool
	Groups   []string
}

// Users lists the users, by name.
func (m *QueueManager) Users() []User {
	var users []User
	for _, u := range read(m, func() map[string]auth.User { return m.access.users }) {
		users = append(users, User{u.Name, u.Admin, slices.Clone(u.Groups), u.Password != nil})
	}
	slices.SortFunc(users, func(a, b User) int { return cmp.Compare(a.Name, b.Name) })
	return users
}

// ChangeUser makes a change, which reaches open connections: those that gave a password end with it.
func (m *QueueManager) ChangeUser(c UserChange) error {
	for _, name := range append([]string{c.Name}, c.Groups...) {
		if err := auth.CheckName(name); err != nil {
			return err
		}
	}
	var hash *auth.Hash
	if c.Password != "" || c.Action == SetPassword {
		var err error
		if hash, err = auth.NewHash(c.Password); err != nil {
			return err
		}
	}
	err := m.change(func() error {
		u, err := m.changed(c, hash)
		if err != nil {
			return err
		}
		m.access.users = maps.Clone(m.access.users)
		if c.Action == RemoveUser {
			delete(m.access.users, c.Name)
			userTable.Delete(m.store, c.Name)
		} else {
			m.access.users[c.Name] = u
			userTable.Save(m.store, c.Name, u)
		}
		m.accessChanged()
		return nil
	})
	if err == nil {
		m.access.log.Info("user changed", "action", c.Action, "name", c.Name, "groups", strings.Join(c.Groups, ","), "admin", c.Admin)
	}
	return err
}

func (m *QueueManager) changed(c UserChange, hash *auth.Hash) (auth.User, error) {
	u, exists := m.access.users[c.Name]
	switch {
	case exists && c.Action == AddUser:
		return u, fmt.Errorf("%s already has a user %s; change its password with: siding user passwd %[1]s %[2]s", m.Name(), c.Name)
	case !exists && c.Action != AddUser:
		return u, fmt.Errorf("%s has no user %s; see: siding user list %[1]s", m.Name(), c.Name)
	}
	switch c.Action {
	case AddUser:
		u = auth.User{Name: c.Name, Admin: c.Admin, Password: hash}
		fallthrough
	case JoinGroups:
		u.Groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.Groups, c.Groups))))
	case LeaveGroups:
		for _, group := range c.Groups {
			if !slices.Contains(u.Groups, group) {
				return u, fmt.Errorf("user %s is not in the group %s; see: siding user list %s", c.Name, group, m.Name())
			}
		}
		u.Groups = slices.DeleteFunc(slices.Clone(u.Groups), func(group string) bool { return slices.Contains(c.Groups, group) })
	case SetPassword:
		u.Password = hash
	case RemoveUser:
	default:
		return u, fmt.Errorf("%.40q is not something to do to a user", c.Action)
	}
	return u, nil
}
