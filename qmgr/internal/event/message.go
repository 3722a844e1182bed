package event

import (
	"crypto/rand"
	"encoding/json"
	"strconv"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// putUser is the origin of event messages, by which a reader tells them from forgeries. No user can have this name.
const putUser = "(qmgr)"

// fields is a JSON object. Its methods add a key, and return it.
type fields map[string]json.RawMessage

func encode[T string | []string | fields | envelope](value T) json.RawMessage {
	data, _ := json.Marshal(value) // none of these types can fail
	return data
}

// text leaves out a blank value, as amqsevt does those that do not apply.
func (f fields) text(key, value string) fields {
	if value != "" {
		f[key] = encode(value)
	}
	return f
}

func (f fields) number(key string, value int64) fields {
	f[key] = strconv.AppendInt(nil, value, 10)
	return f
}

func (f fields) object(key string, value fields) fields {
	f[key] = encode(value)
	return f
}

type envelope struct {
	Source      fields `json:"eventSource"`
	Type        named  `json:"eventType"`
	Reason      named  `json:"eventReason"`
	Creation    fields `json:"eventCreation"`
	State       string `json:"objectState,omitempty"`
	Correlation string `json:"correlationID,omitempty"`
	Lost        int    `json:"eventsLostBefore,omitempty"`
	Data        fields `json:"eventData"`
}

// message returns the event as an AMQP message. Lost is how many for its queue were lost just before it.
func (ev *event) message(manager string, lost int) *route.Message {
	class := classTable[ev.Reason.Class].named
	body := encode(envelope{
		Source: fields{}.text("objectName", ev.Reason.Class.Queue()).text("objectType", "Queue").text("queueMgr", manager),
		Type:   class, Reason: named{ev.Reason.Name, ev.Reason.Code},
		Creation: fields{}.text("timeStamp", ev.Time.UTC().Format(time.RFC3339)).number("epoch", ev.Time.Unix()),
		State:    ev.state, Correlation: ev.correlation, Lost: lost, Data: ev.data(),
	})
	head := codec.Composite(nil, codec.Properties).String(rand.Text()).Null().Null().String(class.Name).Null()
	if ev.correlation != "" {
		head = head.String(ev.correlation)
	} else {
		head = head.Null()
	}
	data := head.Symbol("application/json").Null().Null().Time(ev.Time).Done()
	data = codec.Map(codec.Describe(data, codec.ApplicationProperties)).
		String("eventType").Int(int32(class.Value)).String("eventReason").Int(int32(ev.Reason.Code)).
		String("queueMgr").String(manager).String("objectName").String(ev.Object).Done()
	m := &route.Message{Data: codec.AppendData(data, body), Spare: true, Persistence: route.Persistent, Priority: -1}
	route.SetOrigin(m, message.Origin{User: putUser, Time: ev.Time})
	return m
}

// IsPerformanceEvent reports whether a stored message is one, from this queue manager or another.
func (*Events) IsPerformanceEvent(data []byte) bool {
	m, _ := message.Read(data) // bytes that are not AMQP have no subject
	subject, _ := m.Field(message.Subject).Text()
	return string(subject) == classTable[Performance].Name
}
