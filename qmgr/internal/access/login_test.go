package access

import (
	"context"
	"reflect"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
)

func TestAFailedLoginDoesNotSayWhetherTheUserExists(t *testing.T) {
	f := newFixture(t)
	check(t, f.changeUser(UserChange{Action: AddUser, Name: "app", Password: "right password"}))
	_, known := f.try(Login{User: "app", Password: "wrong password"}, nil)
	_, unknown := f.try(Login{User: "nobody", Password: "wrong password"}, nil)
	_, noDoor := f.Connect(context.Background(), Login{Address: "127.0.0.1:1", User: "app", Password: "right password"}, nil)
	if known != errLogin || unknown != errLogin || noDoor != errLogin {
		t.Errorf("want one refusal for all three, got:\n%v\n%v\n%v", known, unknown, noDoor)
	}
}

func TestAChannelTakesNoMoreThanItsMAXINST(t *testing.T) {
	f := newFixture(t)
	first := f.connect(Login{})
	f.connect(Login{})
	_, err := f.try(Login{}, nil)
	wantReason(t, "a third connection", err, reason.ResourceProblem)

	first.Close()
	first.Close() // which must not free a second place
	f.connect(Login{})
	_, err = f.try(Login{}, nil)
	wantReason(t, "a third connection, after one was replaced", err, reason.ResourceProblem)
}

func TestLosingCONNECTEndsAConnectionForGood(t *testing.T) {
	f := newFixture(t)
	f.grant(auth.Queue, "ORDERS", "PUT")
	var told []error
	c, err := f.try(Login{}, func(err error) { told = append(told, err) })
	check(t, err)
	f.grant(auth.Manager, "", "")
	f.grant(auth.Manager, "", "CONNECT")
	if refusal := c.Need(auth.Put, auth.Queue, "ORDERS"); refusal != errWithdrawn {
		t.Errorf("once CONNECT is back, the old connection gets %v", refusal)
	}
	c.Close()
	if len(told) != 1 || told[0] != errWithdrawn {
		t.Errorf("the door was told %v", told)
	}
}

func TestATicketStandsForAPasswordUntilItEnds(t *testing.T) {
	for name, end := range map[string]func(*fixture, *Ticket){
		"logout": func(_ *fixture, ticket *Ticket) { ticket.End() },
		"new password": func(f *fixture, _ *Ticket) {
			check(f.t, f.changeUser(UserChange{Action: SetPassword, Name: "app", Password: "second password"}))
		},
		"CONNECT lost for a while": func(f *fixture, _ *Ticket) {
			f.grant(auth.Manager, "", "")
			f.grant(auth.Manager, "", "CONNECT")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			check(t, f.changeUser(UserChange{Action: AddUser, Name: "app", Password: "first password"}))
			first := f.connect(Login{User: "app", Password: "first password"})
			ticket := first.Ticket()
			first.Close()
			second := f.connect(Login{Ticket: ticket})

			end(f, ticket)
			if second.ended != errWithdrawn {
				t.Errorf("the connection made with the ticket has the refusal %v", second.ended)
			}
			_, err := f.try(Login{Ticket: ticket}, nil)
			wantReason(t, "a later login", err, reason.NotAuthorized)
		})
	}
}

func TestUsersOutlastARestart(t *testing.T) {
	image := memory.NewImage()
	t.Run("first run", func(t *testing.T) {
		f := loadFixture(t, image)
		for _, change := range []UserChange{
			{Action: AddUser, Name: "ann", Admin: true, Groups: []string{"ops"}},
			{Action: JoinGroups, Name: "ann", Groups: []string{"dev", "audit"}},
			{Action: LeaveGroups, Name: "ann", Groups: []string{"dev"}},
			{Action: AddUser, Name: "bob"},
			{Action: RemoveUser, Name: "bob"},
		} {
			check(t, f.changeUser(change))
		}
	})
	want := []User{{Name: "ann", Admin: true, Groups: []string{"audit", "ops"}}}
	if got := loadFixture(t, image).Users(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func (cs *Clients) changeUser(c UserChange) error {
	return cs.ChangeUser(Party{}, c, func(_, _ User) {})
}
