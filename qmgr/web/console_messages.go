package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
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
	Size       int       `json:"size"`
	Type       string    `json:"type"`
	Priority   int       `json:"priority"`
	Persistent bool      `json:"persistent"`
	Attempts   int       `json:"attempts"`
	Expiry     time.Time `json:"expiry,omitzero"`
	// Body is the start of the body, and Text whether all of the body is UTF-8.
	Body           []byte           `json:"body"`
	Text           bool             `json:"text"`
	Fields         []shownValue     `json:"fields,omitempty"`
	Properties     []shownValue     `json:"properties,omitempty"`
	MoreProperties int              `json:"moreProperties,omitempty"`
	Destination    string           `json:"destination,omitempty"`
	Dead           *shownDeadLetter `json:"dead,omitempty"`
}

type shownValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Type  string `json:"type,omitempty"`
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
	browser, err := c.connection.OpenConsumer(name, qmgr.ConsumerOptions{Browse: true, Delayed: true, Selector: c.query.Get("selector")})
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
		Size: len(body), Type: contentType, Priority: d.Priority, Persistent: d.Persistent, Attempts: d.Attempts, Expiry: d.Expiry,
		Body: append([]byte{}, body[:min(len(body), shownBodyBytes)]...), Text: utf8.Valid(body), Destination: d.Destination,
	}
	if dead := d.Dead; dead != nil {
		s.Dead = &shownDeadLetter{int(dead.Reason), dead.Reason.Name(), dead.Queue, dead.QueueManager, dead.Time}
	}
	if origin := d.Origin; origin.User != "" {
		s.Fields = append(s.Fields, shownValue{Name: "put-user", Value: origin.User}, shownValue{Name: "put-time", Value: putTime(origin)})
	}
	if !d.Due.IsZero() {
		s.Fields = append(s.Fields, shownValue{Name: "due", Value: d.Due.UTC().Format(time.RFC3339)})
	}
	if d.Dead != nil && d.Dead.Objection != (qmgr.Objection{}) {
		s.Fields = append(s.Fields, shownValue{Name: "rejected with", Value: shorten(d.Dead.Condition + " " + d.Dead.Description)})
	}
	m, _ := message.Read(d.Data) // bytes that are not AMQP have no fields
	for _, name := range []string{"message-id", "correlation-id", "reply-to", "subject", "group-id"} {
		field, _ := message.FieldNamed(name)
		text, isText := m.Field(field).Text()
		if !isText {
			text = []byte(formatID(m.Field(field), latest))
		}
		if len(text) > 0 {
			s.Fields = append(s.Fields, shownValue{Name: name, Value: shorten(string(text))})
		}
	}
	for kind, section := range sections(d.Data) {
		if kind == codec.ApplicationProperties {
			_, properties, _ := section.Described()
			s.addProperties(properties)
		}
	}
	return s
}

func (s *shownMessage) addProperties(properties codec.Value) {
	for key, value := range properties.Entries() {
		name, _ := key.Text()
		switch text, isText := value.Text(); {
		case value.IsNull():
		case len(s.Properties) == shownProperties:
			s.MoreProperties++
		case isText:
			s.Properties = append(s.Properties, shownValue{shorten(string(name)), shorten(string(text)), "string"})
		default:
			spelt, kind, _ := strings.Cut(formatProperty(value), ";") // only text can hold another semicolon
			s.Properties = append(s.Properties, shownValue{shorten(string(name)), shorten(strings.Trim(spelt, `"`)), kind})
		}
	}
}

// shorten may split a character, which JSON's encoder then replaces.
func shorten(text string) string {
	if len(text) > shownValueBytes {
		return text[:shownValueBytes] + "…"
	}
	return text
}
