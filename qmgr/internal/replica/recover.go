package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

var errNotReplicated = errors.New("it is not an instance of a replicated queue manager")

// Recovery says what Recover has kept.
type Recovery struct {
	// Group is the new id, and Predecessor the one that it supersedes. Both are zero if only a damaged store was left.
	Group, Predecessor GroupID
	// LastIndex is that of the last entry that this instance had, and Uncommitted how many of
	// its entries it did not know to be committed. What the others committed after them is lost.
	LastIndex, Uncommitted uint64
}

// Recover makes a stopped instance the only voter of a new group, with all that its log has, or with alone a queue manager
// that is not replicated. It marks every message as possibly delivered.
// It refuses while another instance answers. It may be done again if it is cut short.
func Recover(c Config, alone bool) (Recovery, error) {
	c = c.withDefaults()
	if err := tidy(c.Disk); err != nil {
		return Recovery{}, err
	}
	if home, err := c.Disk.Note(Home); err != nil {
		return Recovery{}, err
	} else if live, err := c.Disk.Note(Live); err != nil || home == nil && live == nil {
		return Recovery{}, cmp.Or(err, errNotReplicated)
	}
	// Going back to one instance deletes the seat before the state, so it may be missing the second time.
	s, _, seatErr := c.seatOf()
	if seatErr != nil && !alone {
		return Recovery{}, seatErr
	}
	if err := checkOthersAreStopped(c, s); err != nil {
		return Recovery{}, err
	}
	recovery, m, err := beginRecovery(c.Disk)
	if err == nil {
		err = markAsMaybeDelivered(c.Disk)
	}
	switch {
	case errors.Is(err, store.ErrDamaged) && alone:
		return Recovery{}, releaseDamaged(c.Disk)
	case errors.Is(err, store.ErrDamaged):
		return Recovery{}, fmt.Errorf("%w; recover from another instance or restore a backup, or else give --alone and then see what siding check can save", err)
	case err != nil:
		return Recovery{}, err
	case alone:
		_, err = beginLineage(context.Background(), c.Disk, func(next Lineage, _ uint64) []store.RecordChange {
			recovery.Group = next.Current()
			return []store.RecordChange{{Name: membershipRecord}}
		})
		if err == nil {
			err = leaveGroup(c.Disk)
		}
		return recovery, err
	}
	next := &membership{Serving: true}
	for _, name := range s.Instances.Names() {
		next.Members = append(next.Members, member{Name: name, About: cmp.Or(m.named(name), &member{}).About})
	}
	_, err = foundGroup(context.Background(), c.Disk, next, *next.named(s.Self))
	recovery.Group = next.Lineage.Current()
	return recovery, err
}

func checkOthersAreStopped(c Config, s seat) error {
	links, err := newLinks(c)
	if err != nil {
		return err
	}
	for _, instance := range s.Instances {
		if instance.Name == s.Self {
			continue
		}
		if conn, err := links.connect(context.Background(), instance.Address); err == nil {
			conn.close()
			return fmt.Errorf("instance %s is running at %s; stop every other instance first", instance.Name, instance.Address)
		}
	}
	return nil
}

// beginRecovery reads the live store, and then marks it so that it cannot rejoin its old group.
func beginRecovery(disk Disk) (Recovery, *membership, error) {
	state, err := loadNote[raftState](disk, Live)
	if err != nil {
		return Recovery{}, nil, err
	} else if state == nil {
		return Recovery{}, nil, fmt.Errorf("%w: this instance has no store of its group", store.ErrDamaged)
	}
	engine, err := disk.Open(Live, state.toOwn(state.Commit))
	if err != nil {
		return Recovery{}, nil, err
	}
	recovery := Recovery{LastIndex: state.toRaft(engine.Last()), Uncommitted: engine.Last() - engine.Applied()}
	m, err := loadMembership(engine)
	if state.Recovering && m == nil {
		m, err = &membership{}, nil // going back to one instance has deleted it
	}
	if err = errors.Join(err, engine.Close()); err != nil {
		return Recovery{}, nil, err
	}
	recovery.Predecessor, state.Recovering = m.Lineage.Current(), true
	return recovery, m, saveNote(disk, Live, state)
}

// markAsMaybeDelivered applies the whole log and marks every message, since the others may have delivered any after this log ends.
func markAsMaybeDelivered(disk Disk) error {
	const batchMessages = 10_000
	engine, err := disk.Open(Live, wholeLog)
	if err != nil {
		return err
	}
	var batch store.Batch
	commit := func() error {
		defer func() { batch.Messages = batch.Messages[:0] }()
		return engine.Append(context.Background(), &batch)
	}
	err = engine.Messages(func(m store.Message) error {
		m.Ref.Flags |= xmitq.MaybeDelivered
		batch.Messages = append(batch.Messages, store.MessageChange{Message: m, Action: store.SetMessage})
		if len(batch.Messages) < batchMessages {
			return nil
		}
		return commit()
	})
	if err == nil {
		err = commit()
	}
	return errors.Join(err, engine.Close())
}

func leaveGroup(disk Disk) error {
	if err := disk.SetNote(Home, nil); err != nil {
		return err
	}
	return disk.SetNote(Live, nil)
}

// releaseDamaged makes what is left of a damaged store that of a queue manager which is not replicated, so that it can be salvaged.
func releaseDamaged(disk Disk) error {
	if !disk.Has(Live) && !disk.Has(Damaged) {
		return errors.New("this instance has no store; recover from another instance, or restore a backup")
	} else if !disk.Has(Live) {
		if err := disk.Move(Damaged, Live); err != nil {
			return err
		}
	}
	return leaveGroup(disk)
}
