package web

import (
	"cmp"
	"context"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// The message browser shows the start of whatever is longer than these.
const (
	messagesPerPage = 25
	shownBodyBytes  = 32 << 10
	shownValueBytes = 1 << 10
	shownProperties = 100
)

// shownMessage is a message in the console's browser.
type shownMessage struct {
	Size       int    `json:"size"`
	Type       string `json:"type"`
	Priority   int    `json:"priority"`
	Persistent bool   `json:"persistent"`
	Attempts   int    `json:"attempts"`
	Unsettled  bool   `json:"unsettled"`
	// Put is when a queue manager took it from its producer, and Arrived when it joined this queue.
	Put     time.Time `json:"put,omitzero"`
	Arrived time.Time `json:"arrived"`
	Due     time.Time `json:"due,omitzero"`
	Expiry  time.Time `json:"expiry,omitzero"`
	// Body is the start of the body, and Text whether all of the body is UTF-8.
	Body []byte `json:"body"`
	Text bool   `json:"text"`
	// Structure is the start of a body that is an AMQP map, list or number, written much as JSON is.
	Structure   string           `json:"structure,omitempty"`
	Fields      []shownValue     `json:"fields,omitempty"`
	Properties  shownValues      `json:"properties"`
	Annotations shownValues      `json:"annotations"`
	Destination string           `json:"destination,omitempty"`
	Dead        *shownDeadLetter `json:"dead,omitempty"`
}

type shownValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Type  string `json:"type,omitempty"`
	// Selector finds the messages that have the same value. It is blank if none can.
	Selector string `json:"selector,omitempty"`
}

// shownValues are the first entries of a map. More counts the rest.
type shownValues struct {
	First []shownValue `json:"first,omitempty"`
	More  int          `json:"more"`
}

type shownDeadLetter struct {
	Reason  int       `json:"reason"`
	Name    string    `json:"name"`
	Queue   string    `json:"queue"`
	Manager string    `json:"manager"`
	Time    time.Time `json:"time"`
}

type messagePage struct {
	Messages []shownMessage `json:"messages"`
	More     bool           `json:"more"`
	PerPage  int            `json:"perPage"`
	MaxSkip  int            `json:"maxSkip"`
}

// messages browses one page. It takes one at a time, since each may have 100 MiB.
func (c *call) messages() (err error) {
	skip, err := c.queryNumber("skip", 0, maxListed)
	if err != nil {
		return err
	}
	name, err := c.checkNotModel(c.query.Get("queue"), auth.Browse)
	if err != nil {
		return err
	}
	browser, err := c.connection.OpenConsumer(name, qmgr.ConsumerOptions{Browse: true, Unsettled: true, Delayed: true, Selector: c.query.Get("selector")})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, browser.Close()) }()
	page := messagePage{Messages: []shownMessage{}, PerPage: messagesPerPage, MaxSkip: maxListed}
	for ; !page.More; skip-- {
		taken, err := browser.Take(1)
		if err = cmp.Or(err, context.Cause(c.ctx)); err != nil {
			return err
		}
		if len(taken) == 0 {
			break
		}
		page.More = len(page.Messages) == messagesPerPage
		if !page.More && skip <= 0 {
			page.Messages = append(page.Messages, show(&taken[0]))
		}
	}
	return c.writeJSON(http.StatusOK, page)
}

func show(d *qmgr.Delivery) shownMessage {
	contentType, body := content(d.Data)
	s := shownMessage{
		Size: len(body), Type: contentType, Priority: d.Priority, Persistent: d.Persistent, Attempts: d.Attempts, Unsettled: d.Unsettled,
		Put: d.Origin.Time, Arrived: d.Arrived, Due: d.Due, Expiry: d.Expiry, Fields: showFields(d),
		Body: append([]byte{}, body[:min(len(body), shownBodyBytes)]...), Text: utf8.Valid(body), Destination: d.Destination,
	}
	if contentType == sectionsType {
		s.Structure = spellSections(body)
	}
	if dead := d.Dead; dead != nil {
		s.Dead = &shownDeadLetter{int(dead.Reason), dead.Reason.Name(), dead.Queue, dead.QueueManager, dead.Time}
	}
	for kind, section := range sections(d.Data) {
		switch _, entries, _ := section.Described(); kind {
		case codec.ApplicationProperties:
			s.Properties = showEntries(entries, d, selector.ForProperty)
		case codec.MessageAnnotations:
			s.Annotations = showEntries(entries, d, selectAnnotation)
		}
	}
	return s
}

// shownFields are those of a message's own, each with the header that a selector reads it by, if there is one.
var shownFields = []struct{ field, header string }{
	{"message-id", "JMSMessageID"}, {"correlation-id", "JMSCorrelationID"}, {"subject", "JMSType"}, {"user-id", "JMSXUserID"},
	{"group-id", "JMSXGroupID"}, {"group-sequence", "JMSXGroupSeq"}, {"creation-time", "JMSTimestamp"},
	{"to", ""}, {"reply-to", ""}, {"content-encoding", ""},
}

func showFields(d *qmgr.Delivery) (fields []shownValue) {
	if user := d.Origin.User; user != "" {
		fields = append(fields, shownValue{Name: "put-user", Value: user, Selector: selector.ForText("m."+message.PutUser, user)})
	}
	if d.Dead != nil && d.Dead.Objection != (qmgr.Objection{}) {
		fields = append(fields, shownValue{Name: "rejected with", Value: shorten(d.Dead.Condition + " " + d.Dead.Description)})
	}
	m, _ := message.Read(d.Data) // bytes that are not AMQP have no fields
	for _, f := range shownFields {
		field, _ := message.FieldNamed(f.field)
		value, shown := m.Field(field), shownValue{Name: f.field}
		if value.IsNull() {
			continue
		}
		// An id is shown as a selector needs it spelt.
		if f.header != "" {
			shown.Value, shown.Selector = selector.ForHeader(f.header, &selector.Subject{Message: m})
		}
		if shown.Value == "" || field == message.CreationTime {
			shown.Value, _ = spell(value)
		}
		shown.Value = shorten(shown.Value)
		fields = append(fields, shown)
	}
	return fields
}

func showEntries(entries codec.Value, d *qmgr.Delivery, selects func(string, codec.Value) string) (shown shownValues) {
	note := d.Dead.ForConsumer()
	for key, value := range entries.Entries() {
		switch {
		case value.IsNull():
		case len(shown.First) == shownProperties:
			shown.More++
		default:
			name, _ := spell(key)
			text, kind := spell(value)
			entry := shownValue{Name: shorten(name), Value: shorten(text), Type: kind}
			_, isText := key.Text()
			if _, replaced := note.Text(name); isText && !replaced {
				entry.Selector = selects(name, value)
			}
			shown.First = append(shown.First, entry)
		}
	}
	return shown
}

// selectAnnotation gives no selector for a producer's annotation that is named like Siding's own, since none can read that.
func selectAnnotation(key string, value codec.Value) string {
	if message.IsOwn(key) {
		return ""
	}
	return selector.ForAnnotation(key, value)
}

// shorten may split a character, which JSON's encoder then replaces.
func shorten(text string) string {
	if len(text) > shownValueBytes {
		return text[:shownValueBytes] + "…"
	}
	return text
}
