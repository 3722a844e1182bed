package qmgr

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
)

const identityTable store.Table[member.Identity] = "identity"

// createdFile lies beside the store, and shows that a store has been made here.
const createdFile = "created"

// checkStoreIsThere keeps a store that was deleted, or whose disk is not mounted, from passing for a first use.
func checkStoreIsThere(c Config, dir string) error {
	if _, err := os.Stat(filepath.Join(c.Dir, createdFile)); err == nil && !local.Exists(dir) {
		return fmt.Errorf("its store in %s is missing; mount or put it back, restore a backup, or start afresh after: siding delete %s", dir, c.Name)
	}
	return nil
}

// CheckConvertible returns why a queue manager that is not replicated could not open, unless its folder has never had a store.
// A group that was founded on such a store could not open it either, or would be empty for want of a disk that is not mounted.
func CheckConvertible(c Config) error {
	if dir := filepath.Join(c.Dir, "store"); !local.Exists(dir) {
		return checkStoreIsThere(c, dir)
	}
	c.Isolated = true
	m, err := Open(c)
	if err != nil {
		return err
	}
	return m.Close()
}

// markCreated writes createdFile. Call it only once the identity is on disk.
func markCreated(c Config) error { return os.WriteFile(filepath.Join(c.Dir, createdFile), nil, 0o600) }

func (m *QueueManager) loadIdentity(name string) error {
	if err := identityTable.Load(m.store, func(_ string, id member.Identity) { m.identity = id }); err != nil {
		return err
	}
	if m.identity.QMID == "" {
		m.identity = member.NewIdentity(name, m.started)
		identityTable.Save(m.store, "", m.identity)
	}
	if m.identity.Name != name {
		return fmt.Errorf("its folder holds queue manager %s, and a queue manager cannot be renamed", m.identity.Name)
	}
	return nil
}
