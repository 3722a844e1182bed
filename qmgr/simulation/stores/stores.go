// Package stores reads what the instances of a replicated queue manager hold, so that their copies can be
// compared. It changes no file. It is for Siding's own tests, and may change in any release.
package stores

import (
	"errors"
	"fmt"
	"hash/maphash"
	"path/filepath"
	"strconv"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/xmitq"
)

// ErrNone says that an instance has no store of its group, as before its refill has ended.
var ErrNone = errors.New("it has no store of its group")

// Entry names an entry of a group's log. Two logs that have the same one are equal up to it.
type Entry struct{ Term, Index uint64 }

// IsAfter reports whether a log that ends in e is later than one that ends in other, as Raft judges that.
func (e Entry) IsAfter(other Entry) bool {
	return e.Term > other.Term || e.Term == other.Term && e.Index > other.Index
}

// Copy is what one instance holds, with all of its log applied.
type Copy struct {
	End Entry
	items
}

// Read reads the queue manager's folder of an instance that is not running. Any damage is an error.
func Read(dir string) (*Copy, error) {
	locate, err := replica.Locator(dir)
	if err != nil {
		return nil, err
	} else if locate == nil {
		return nil, ErrNone
	}
	var damage error
	snapshot, err := local.Examine(filepath.Join(dir, string(replica.Live)), func(found error) { damage = errors.Join(damage, found) })
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	c := &Copy{items: items{}}
	c.End.Term, c.End.Index = locate(snapshot.Index)
	err = snapshot.Walk(c.items, func(loss store.Loss) error { return fmt.Errorf("%s: %w", loss.What, loss.Cause) })
	return c, errors.Join(damage, err)
}

// Difference names one thing that the copies do not have alike, or returns "".
func (c *Copy) Difference(other *Copy) string {
	for _, all := range []items{c.items, other.items} {
		for name := range all {
			if ours, theirs := c.items[name], other.items[name]; ours != theirs {
				return fmt.Sprintf("%s: %+v against %+v", name, ours, theirs)
			}
		}
	}
	return ""
}

// items has each record, lane and message by a name. It is a store.Visitor.
type items map[string]item

type item struct {
	State string
	Hash  uint64
}

var seed = maphash.MakeSeed()

func (all items) Record(name string, value []byte) error {
	all["record "+name] = item{Hash: maphash.Bytes(seed, value)}
	return nil
}

func (all items) Progress(lane uint64, p xmitq.Progress) error {
	all["lane "+strconv.FormatUint(lane, 10)] = item{State: fmt.Sprintf("%+v", p)}
	return nil
}

func (all items) Message(m store.Message, body, note []byte) error {
	all["message "+strconv.FormatUint(m.Ref.ID, 10)] = item{fmt.Sprintf("%+v", m), maphash.Bytes(seed, body) + 3*maphash.Bytes(seed, note)}
	return nil
}
