package access

import (
	"errors"

	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// OnReplica returns Clients that only check logins, for an instance where no queue manager is open.
// The config needs no store, definitions or destinations. Call Follow before Connect.
func OnReplica(config Config) *Clients { return newClients(config) }

// Follow takes the policy from a replica's copy of the store. The caller does not hold the lock.
func (cs *Clients) Follow(records store.RecordReader) error {
	definitions, err := catalog.ReadFamilies(records, auth.GoverningFamilies...)
	if err != nil {
		return err
	}
	if len(definitions) == 0 {
		return errors.New("the store is empty")
	}
	users := map[string]auth.User{}
	if err := userTable.Read(records, "", func(name string, u auth.User) { users[name] = u }); err != nil {
		return err
	}
	policy := auth.NewPolicy(definitions, users)
	cs.config.Lock.Lock()
	defer cs.config.Lock.Unlock()
	cs.users, cs.policy = users, policy
	return nil
}
