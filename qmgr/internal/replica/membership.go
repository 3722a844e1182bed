package replica

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

// entryFormat is the newest format of batches that this release reads. A group writes only what all its instances read.
const entryFormat = 2

// membership is who is in a group. It is a record of the store, and each change to it is a change of Raft's configuration.
// One that has been applied never changes.
type membership struct {
	Lineage     Lineage
	FormedAt    time.Time
	FormedIndex uint64
	// Serving is set once every instance has voted. Until then none is active.
	Serving bool
	// Format is that of the batches that the group writes.
	Format  int
	Members []member
	// Change is how Raft's configuration came to be this one.
	Change change
}

// MembershipTable names the table that lists a group's instances.
const MembershipTable = "membership"

const membershipTable store.Table[membership] = MembershipTable

var membershipRecord = membershipTable.RecordName("")

// member is an instance's place in a group.
type member struct {
	Name string
	// ID is zero until it has joined.
	ID    raftID
	Votes bool
	// Former is the id of the store that it has lost. That stays a voter until the new one can take its place.
	Former raftID `json:",omitempty"`
	About  about
}

// about is what an instance says of itself, and the others remember while it is away.
type about struct {
	Listeners Listeners
	Release   string
	// Format is the newest format of batches that it reads.
	Format int
}

type change struct {
	Type raftpb.ConfChangeType
	ID   raftID
}

// named returns nil if the membership is, or has no such member.
func (m *membership) named(name string) *member {
	return m.find(func(member member) bool { return member.Name == name })
}

func (m *membership) withID(id raftID) *member {
	return m.find(func(member member) bool { return id != 0 && (member.ID == id || member.Former == id) })
}

func (m *membership) find(matches func(member) bool) *member {
	if m != nil {
		if i := slices.IndexFunc(m.Members, matches); i >= 0 {
			return &m.Members[i]
		}
	}
	return nil
}

func (m *membership) lineage() Lineage {
	if m == nil {
		return nil
	}
	return m.Lineage
}

func (m *membership) confState() *raftpb.ConfState {
	state := &raftpb.ConfState{}
	if m == nil {
		return state
	}
	for _, member := range m.Members {
		if member.Former != 0 {
			state.Voters = append(state.Voters, uint64(member.Former))
		}
		if member.Votes {
			state.Voters = append(state.Voters, uint64(member.ID))
		} else if member.ID != 0 {
			state.Learners = append(state.Learners, uint64(member.ID))
		}
	}
	return state
}

// applicant is what the leader knows of an instance that it hears from.
type applicant struct {
	ID    raftID
	About about
	// Empty says that it has no store, and CaughtUp that it has nearly all the log.
	Empty, CaughtUp bool
}

// next returns the membership after the next step towards one in which every instance votes, or nil if there is none to take.
func (m *membership) next(applicants map[string]applicant) *membership {
	next := *m
	next.Members = slices.Clone(m.Members)
	// Voters leave one at a time, so that a majority of the voters is always a majority of the instances.
	mayRemoveVoter := len(m.confState().Voters) == len(m.Members)
	for i := range next.Members {
		a, isHeard := applicants[next.Members[i].Name]
		if !isHeard {
			continue
		}
		if step, isDue := next.Members[i].advance(a, mayRemoveVoter || m.lacksAnInstance()); isDue {
			next.Change = step
			return &next
		}
	}
	if !m.Serving && m.find(func(member member) bool { return !member.Votes }) == nil {
		next.Serving, next.Change = true, change{Type: raftpb.ConfChangeUpdateNode, ID: m.Members[0].ID}
		return &next
	}
	return nil
}

// lacksAnInstance reports whether one has yet to join, as after a recovery. The voters are then a minority by the operator's choice.
func (m *membership) lacksAnInstance() bool {
	return m.find(func(member member) bool { return member.ID == 0 && member.Former == 0 }) != nil
}

// advance takes the member one step towards voting with the store that it has now.
func (m *member) advance(a applicant, mayRemoveVoter bool) (step change, isDue bool) {
	switch {
	case a.ID != m.ID && !a.Empty:
		return change{}, false
	case a.ID != m.ID && m.ID != 0 && !m.Votes:
		step, m.ID = change{raftpb.ConfChangeRemoveNode, m.ID}, 0
	case a.ID != m.ID:
		if m.Votes {
			m.Former = m.ID
		}
		m.ID, m.Votes, m.About = a.ID, false, a.About
		step = change{raftpb.ConfChangeAddLearnerNode, a.ID}
	case a.CaughtUp && m.Former != 0 && mayRemoveVoter:
		step, m.Former = change{raftpb.ConfChangeRemoveNode, m.Former}, 0
	case a.CaughtUp && m.Former == 0 && !m.Votes:
		step, m.Votes = change{raftpb.ConfChangeAddNode, m.ID}, true
	case a.About != m.About:
		step, m.About = change{raftpb.ConfChangeUpdateNode, m.ID}, a.About
	default:
		return change{}, false
	}
	return step, true
}

func (m *membership) encode() []byte {
	text, _ := json.Marshal(m) // it has nothing that could fail
	return text
}

func decodeMembership(text []byte) (*membership, error) {
	m := &membership{}
	if err := json.Unmarshal(text, m); err != nil {
		return nil, fmt.Errorf("%w: the record of its instances: %w", store.ErrDamaged, err)
	}
	return m, nil
}

func loadMembership(engine store.Engine) (m *membership, err error) {
	if err := membershipTable.Read(engine, "", func(_ string, stored membership) { m = &stored }); err != nil {
		return nil, err
	}
	if m == nil {
		return nil, fmt.Errorf("%w: it has no record of its instances", store.ErrDamaged)
	}
	return m, nil
}

// confChange is the proposal that leads to the membership.
func (m *membership) confChange() *raftpb.ConfChangeV2 {
	step := &raftpb.ConfChangeSingle{Type: m.Change.Type.Enum(), NodeId: new(uint64(m.Change.ID))}
	return &raftpb.ConfChangeV2{Changes: []*raftpb.ConfChangeSingle{step}, Context: m.encode()}
}

// membershipIn returns the one that a change of configuration leads to.
func membershipIn(entry *raftpb.Entry) (*membership, error) {
	var proposal raftpb.ConfChangeV2
	if err := proto.Unmarshal(entry.GetData(), &proposal); err != nil {
		return nil, fmt.Errorf("entry %d: %w", entry.GetIndex(), err)
	}
	return decodeMembership(proposal.GetContext())
}

// toStored returns an entry of Raft's as the store's log has it. A change of configuration is a batch that only sets the membership.
func toStored(entry *raftpb.Entry) (store.Entry, error) {
	var batch store.Batch
	if entry.GetType() == raftpb.EntryConfChangeV2 {
		m, err := membershipIn(entry)
		if err != nil {
			return nil, err
		}
		batch.Records = []store.RecordChange{{Name: membershipRecord, Value: m.encode()}}
	} else if len(entry.GetData()) > 0 {
		return entry.GetData(), nil
	}
	return batch.Entry(), nil
}

// fromStored undoes toStored.
func fromStored(stored store.Entry, index, term uint64) (*raftpb.Entry, error) {
	entry := &raftpb.Entry{Index: &index, Term: &term, Data: stored}
	// Few batches end in the record's name, so few need to be decoded.
	if head, _, err := stored.Cut(); err != nil || !bytes.HasSuffix(head, []byte(membershipRecord)) {
		return entry, err
	}
	batch, err := stored.Batch()
	if err != nil || len(batch.Records) != 1 || batch.Records[0].Name != membershipRecord {
		return entry, err
	}
	m, err := decodeMembership(batch.Records[0].Value)
	if err == nil {
		entry.Type = raftpb.EntryConfChangeV2.Enum()
		entry.Data, err = proto.Marshal(m.confChange())
	}
	return entry, err
}
