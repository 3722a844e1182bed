package maint

import (
	"encoding/json"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// copyRecord adds a record to a copy of a store. The copy of one that was ever replicated
// draws a group id that succeeds the original's, so that its peers refuse the original.
func copyRecord(to *store.Builder, name string, value []byte) error {
	switch table, _, _ := strings.Cut(name, " "); table {
	case replica.MembershipTable:
		return nil // a copy has one instance
	case string(replica.LineageTable):
		var lineage replica.Lineage
		err := json.Unmarshal(value, &lineage)
		if err == nil {
			value, err = json.Marshal(lineage.Next())
		}
		if err != nil {
			return err
		}
	}
	return to.Record(name, value)
}
