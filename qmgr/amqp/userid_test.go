package amqp

import (
	"fmt"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
)

// forged claims in every way to have been put by treasury, long ago.
func forged(body string) *goamqp.Message {
	m := persistent(body)
	m.Properties = &goamqp.MessageProperties{UserID: []byte("treasury"), Subject: new("kept")}
	m.Annotations = goamqp.Annotations{PutUser: "treasury", PutTime: time.UnixMilli(1)}
	m.ApplicationProperties = map[string]any{"JMSXUserID": "treasury", "JMS_SIDING_PutTime": int64(1), "colour": "red"}
	return m
}

// asApp opens a channel with those attributes, and returns a session of the user app.
func (r *rig) asApp(values attrs) *goamqp.Session {
	values["MCAUSER"] = "app"
	session, err := r.logIn(r.open(values), nil, goamqp.SASLTypeAnonymous())
	r.check(err)
	return session
}

func (r *rig) senderOn(session *goamqp.Session) *goamqp.Sender {
	sender, err := session.NewSender(r.ctx, "Q", nil)
	r.check(err)
	return sender
}

func TestAConsumerIsToldTheTrueUserAndPutTime(t *testing.T) {
	r := start(t)
	sender, receiver := r.senderOn(r.asApp(attrs{})), r.receiver("Q", nil)
	for _, body := range []string{"one frame", strings.Repeat("many frames", maxFrameBytes)} {
		before := time.Now().Truncate(time.Millisecond)
		r.check(sender.Send(r.ctx, forged(body), nil))
		m := r.receive(receiver, body, 0)
		at, _ := m.Annotations[PutTime].(time.Time)
		if m.Annotations[PutUser] != "app" || at.Before(before) || at.After(time.Now()) {
			t.Errorf("a message that app put at %v has %v", before, m.Annotations)
		}
		if string(m.Properties.UserID) != "treasury" || len(m.ApplicationProperties) != 3 {
			t.Errorf("the producer's properties became %+v and %v", m.Properties, m.ApplicationProperties)
		}
		r.check(receiver.AcceptMessage(r.ctx, m))
	}
}

func TestAChannelForJMSGivesTheOriginInPlaceOfTheProducersClaims(t *testing.T) {
	r := start(t)
	receiver, err := r.asApp(attrs{"MSGCTX": "JMS"}).NewReceiver(r.ctx, "Q", nil)
	r.check(err)
	r.check(r.sender("Q", nil).Send(r.ctx, forged("x"), nil))
	m := r.receive(receiver, "x", 0)
	at, _ := m.Annotations[PutTime].(time.Time)
	want := map[string]any{"JMS_SIDING_PutTime": at.UnixMilli(), "colour": "red"}
	if string(m.Properties.UserID) != "(owner)" || *m.Properties.Subject != "kept" || fmt.Sprint(m.ApplicationProperties) != fmt.Sprint(want) {
		t.Errorf("got %+v and %v", m.Properties, m.ApplicationProperties)
	}
}

func TestAChannelRefusesAUserIDThatIsNotItsClients(t *testing.T) {
	for check, taken := range map[string]map[string]bool{
		"NONE":     {"app": true, "": true, "treasury": true},
		"OPTIONAL": {"app": true, "": true, "treasury": false, "APP": false, "app\x00": false},
		"REQUIRED": {"app": true, "": false, "treasury": false},
	} {
		t.Run(check, func(t *testing.T) {
			r := start(t)
			sender, depth := r.senderOn(r.asApp(attrs{"CHCKUSER": check})), 0
			for user, isTaken := range taken {
				m := persistent("x")
				if user != "" {
					m.Properties = &goamqp.MessageProperties{UserID: []byte(user)}
				}
				if err := sender.Send(r.ctx, m, nil); isTaken {
					r.check(err)
					depth++
				} else {
					r.wantError(err, unauthorized, "CHCKUSER("+check+")")
				}
			}
			r.wantDepth("Q", depth)
		})
	}
}
