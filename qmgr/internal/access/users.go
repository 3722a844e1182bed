package access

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

// Users lists the users, by name. The caller does not hold the lock.
func (cs *Clients) Users() []User {
	var users []User
	for _, u := range locked(cs.config.Lock, func() map[string]auth.User { return cs.users }) {
		users = append(users, shown(u))
	}
	slices.SortFunc(users, func(a, b User) int { return cmp.Compare(a.Name, b.Name) })
	return users
}

func shown(u auth.User) User { return User{u.Name, u.Admin, slices.Clone(u.Groups), u.Password != nil} }

// ChangeUser makes a change, which reaches open connections: those that gave a password end with it.
// It returns once the change is on disk. The caller does not hold the lock, since hashing a password is slow.
// Record is called under the lock, and what it writes is in the change's commit. A zero User is one that does not exist.
func (cs *Clients) ChangeUser(by Party, c UserChange, record func(before, after User)) error {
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
	err := locked(cs.config.Lock, func() error {
		u, err := cs.userAfter(c, hash)
		if err != nil {
			return err
		}
		before := cs.users[c.Name]
		cs.users = maps.Clone(cs.users)
		if c.Action == RemoveUser {
			delete(cs.users, c.Name)
			userTable.Delete(cs.config.Store, c.Name)
		} else {
			cs.users[c.Name] = u
			userTable.Save(cs.config.Store, c.Name, u)
		}
		record(shown(before), shown(cs.users[c.Name]))
		cs.PolicyChanged()
		return cs.config.Store.Wait()
	})
	if err == nil {
		cs.config.Log.Info("user changed", "action", c.Action, "name", c.Name, "groups", strings.Join(c.Groups, ","), "admin", c.Admin,
			"user", by.User, "address", by.Address)
	}
	return err
}

// userAfter returns what a change would make of its user.
func (cs *Clients) userAfter(c UserChange, hash *auth.Hash) (auth.User, error) {
	u, exists := cs.users[c.Name]
	switch {
	case exists && c.Action == AddUser:
		return u, fmt.Errorf("%s already has a user %s; change its password with: siding user passwd %[1]s %[2]s", cs.config.Name, c.Name)
	case !exists && c.Action != AddUser:
		return u, fmt.Errorf("%s has no user %s; see: siding user list %[1]s", cs.config.Name, c.Name)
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
				return u, fmt.Errorf("user %s is not in the group %s; see: siding user list %s", c.Name, group, cs.config.Name)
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
