package transmit

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// The sending ends of lanes, and the receiving ends. The tables' names are stored, so they stay as they are.
const (
	sendingTable   store.Table[record] = "lane"
	receivingTable store.Table[record] = "inlet"
)

// record is what is stored of a lane, at either end, besides its numbering.
type record struct {
	// At the receiving end, Instance has the member that sends and the lane's wireName.
	route.Instance
	ID uint64
	// Channel is the one last used, under which the lane is shown when its member is gone.
	Channel string `json:",omitempty"`
	// Temporary means that its queue was advertised as such.
	Temporary bool `json:",omitempty"`
	// Peer is who last answered for a lane with Via.
	Peer string `json:",omitempty"`
	// Retiring means that the receiver may have forgotten the lane, having been asked to.
	Retiring bool `json:",omitempty"`
	// Subscription is what its messages are for, if they end with that. Those whose arrival number is below EndedBefore have.
	Subscription subscription `json:",omitzero"`
	EndedBefore  uint64       `json:",omitempty"`
}

func (r record) storedName() string { return strconv.FormatUint(r.ID, 10) }

func loadRecords(s *store.Store, table store.Table[record], each func(record, xmitq.Progress)) error {
	var failed error
	err := table.Load(s, func(_ string, r record) {
		progress, err := s.Progress(r.ID)
		failed = errors.Join(failed, err)
		each(r, progress)
	})
	return errors.Join(err, failed)
}

func deleteRecord(s *store.Store, table store.Table[record], r record) {
	table.Delete(s, r.storedName())
	s.DeleteProgress(r.ID)
}

// wireName is what a lane is called on a channel. Lanes to one queue by different ways are numbered apart.
func wireName(to route.Instance) string {
	return strings.TrimSuffix(member.ToWire(to.Queue)+" "+member.ToWire(to.Via), " ")
}

// cutWireName undoes wireName. Only a lane from an SDR or SVR has a via.
func cutWireName(lane string) (destination, via string) {
	destination, via, _ = strings.Cut(lane, " ")
	return member.FromWire(destination), member.FromWire(via)
}

// parseWireName returns what a lane delivers to, and whether it comes from an SDR or SVR.
func parseWireName(lane string) (to route.Name, direct bool) {
	destination, via := cutWireName(lane)
	return route.ParseName(destination), via != ""
}

func newEpoch() uint64 { return max(1, rand.Uint64()) }
