package daemon

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
)

// Users makes a change, unless it is nil, and returns the users. The queue manager need not be running.
func (f Folder) Users(ctx context.Context, change *qmgr.UserChange) ([]qmgr.User, error) {
	conn, err := f.DialAdmin()
	if errors.Is(err, ErrNotRunning) {
		return f.usersFromStore(change)
	} else if err != nil {
		return nil, err
	}
	client := admin.NewClient(conn)
	defer func() { _ = client.Close() }()
	return client.Users(ctx, change)
}

// lockUnreachable takes the lock for a command that has just failed to reach the queue manager's
// socket, and will open the store by itself. Whoever has the lock then has it only briefly, so the error says to try again.
func (f Folder) lockUnreachable() (*lock, error) {
	lock, err := f.lock()
	if _, busy := errors.AsType[*busyError](err); busy {
		return nil, fmt.Errorf("queue manager %s is starting or ending, or in use by another command; try again", f.name)
	} else if err != nil {
		return nil, err
	}
	if err := f.refuseInstance(askTheActive); err != nil {
		lock.release()
		return nil, err
	}
	return lock, nil
}

func (f Folder) usersFromStore(change *qmgr.UserChange) ([]qmgr.User, error) {
	lock, err := f.lockUnreachable()
	if err != nil {
		return nil, err
	}
	defer lock.release()
	manager, err := qmgr.Open(qmgr.Config{Name: f.name, Dir: f.Dir(), KeyFile: f.keyFile(), Isolated: true})
	if err != nil {
		return nil, fmt.Errorf("cannot open queue manager %s: %w", f.name, err)
	}
	if change != nil {
		err = manager.ChangeUser(*change)
	}
	if change != nil && err == nil {
		err = f.noteChange("%s", describeUserChange(change))
	}
	return manager.Users(), errors.Join(err, manager.Close())
}

func describeUserChange(c *qmgr.UserChange) string {
	text := fmt.Sprintf("user %s %s", c.Action, c.Name)
	if c.Admin {
		text += ", as an admin"
	}
	if len(c.Groups) > 0 {
		text += ", groups " + strings.Join(c.Groups, ",")
	}
	return text
}
