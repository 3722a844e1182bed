// Package output prints messages and JSON for the commands, one to a line.
// Whatever a message holds, nothing reaches a terminal that it would act on.
package output

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"

	goamqp "github.com/Azure/go-amqp"
	"golang.org/x/term"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/amqp"
)

// LineFormat returns how to print a body as a line: byte for byte, except that
// a terminal is shown in quotes whatever it might otherwise act on.
func LineFormat(out io.Writer) func(buf, body []byte) []byte {
	file, isFile := out.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd()))
	return func(buf, body []byte) []byte {
		if terminal && (!utf8.Valid(body) || bytes.ContainsFunc(body, isTerminalControl)) {
			return append(strconv.AppendQuote(buf, string(body)), '\n')
		}
		return append(append(buf, body...), '\n')
	}
}

func isTerminalControl(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\n' }

func bodyFormat(out io.Writer) func(buf []byte, m *goamqp.Message) []byte {
	appendLine := LineFormat(out)
	return func(buf []byte, m *goamqp.Message) []byte {
		body, structured := bodyOf(m)
		if structured != nil {
			body = AppendJSON(nil, structured)
		}
		return appendLine(buf, body)
	}
}

// bodyOf returns a body that is bytes or text, or else one that is some other AMQP value, fit for JSON.
func bodyOf(m *goamqp.Message) (body []byte, structured any) {
	switch value := m.Value.(type) {
	case string:
		return []byte(value), nil
	case []byte:
		return value, nil
	case nil:
	default:
		return nil, jsonValue(value)
	}
	var items []any
	for _, sequence := range m.Sequence {
		items = append(items, sequence...)
	}
	switch {
	case m.Sequence != nil:
		return nil, jsonValue(items)
	case len(m.Data) == 1:
		return m.Data[0], nil
	}
	return bytes.Join(m.Data, nil), nil
}

// messageJSON is a line of get --json. Its untyped fields hold whatever AMQP values the producer chose.
type messageJSON struct {
	Body          any             `json:"body,omitzero"`
	BodyBase64    []byte          `json:"bodyBase64,omitzero"`
	Properties    any             `json:"properties"`
	Priority      uint8           `json:"priority"`
	Persistent    bool            `json:"persistent"`
	DeliveryCount uint32          `json:"deliveryCount"`
	TTLMillis     int64           `json:"ttlMillis,omitzero"`
	Group         *string         `json:"group,omitzero"`
	MessageID     any             `json:"messageId,omitzero"`
	CorrelationID any             `json:"correlationId,omitzero"`
	To            *string         `json:"to,omitzero"`
	ReplyTo       *string         `json:"replyTo,omitzero"`
	Subject       *string         `json:"subject,omitzero"`
	ContentType   *string         `json:"contentType,omitzero"`
	UserID        string          `json:"userId,omitzero"`
	PutUser       string          `json:"putUser,omitzero"`
	PutTime       time.Time       `json:"putTime,omitzero"`
	Due           time.Time       `json:"due,omitzero"`
	DeadLetter    *deadLetterJSON `json:"deadLetter,omitzero"`
	Destination   any             `json:"destination,omitzero"`
}

type deadLetterJSON struct {
	Reason       int32     `json:"reason"`
	ReasonName   string    `json:"reasonName"`
	Queue        string    `json:"queue"`
	QueueManager string    `json:"queueManager"`
	Time         time.Time `json:"time"`
	Condition    string    `json:"condition,omitzero"`
	Description  string    `json:"description,omitzero"`
}

func appendMessageJSON(buf []byte, m *goamqp.Message) []byte {
	line := messageJSON{Properties: jsonValue(m.ApplicationProperties), DeadLetter: deadLetterOf(m.Annotations), Destination: jsonValue(m.Annotations[amqp.Destination])}
	line.PutUser, _ = m.Annotations[amqp.PutUser].(string)
	line.PutTime, _ = m.Annotations[amqp.PutTime].(time.Time)
	line.Due, _ = m.Annotations[amqp.Due].(time.Time)
	switch body, structured := bodyOf(m); {
	case structured != nil:
		line.Body = structured
	case utf8.Valid(body):
		line.Body = string(body)
	default:
		line.BodyBase64 = body
	}
	if h := m.Header; h != nil {
		line.Priority, line.Persistent, line.DeliveryCount, line.TTLMillis = h.Priority, h.Durable, h.DeliveryCount, h.TTL.Milliseconds()
	}
	if p := m.Properties; p != nil {
		line.Group, line.To, line.ReplyTo, line.Subject, line.ContentType = p.GroupID, p.To, p.ReplyTo, p.Subject, p.ContentType
		line.UserID = string(p.UserID)
		line.MessageID, line.CorrelationID = jsonValue(p.MessageID), jsonValue(p.CorrelationID)
	}
	return append(AppendJSON(buf, line), '\n')
}

func deadLetterOf(annotations goamqp.Annotations) *deadLetterJSON {
	code, ok := annotations[amqp.DeadReason].(int32)
	if !ok {
		return nil
	}
	dead := &deadLetterJSON{Reason: code}
	dead.ReasonName, _ = annotations[amqp.DeadReasonName].(string)
	dead.Queue, _ = annotations[amqp.DeadQueue].(string)
	dead.QueueManager, _ = annotations[amqp.DeadQueueManager].(string)
	dead.Time, _ = annotations[amqp.DeadTime].(time.Time)
	dead.Condition, _ = annotations[amqp.DeadCondition].(string)
	dead.Description, _ = annotations[amqp.DeadDescription].(string)
	return dead
}

// jsonValue turns a decoded AMQP value into one that JSON can hold. What it
// has no form for, such as NaN or a map key that is a number, becomes text.
func jsonValue(value any) any {
	switch value := value.(type) {
	case nil, string:
		return value
	case goamqp.UUID:
		return value.String()
	case map[string]any:
		return jsonObject(value)
	case map[any]any:
		return jsonObject(value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = jsonValue(item)
		}
		return list
	}
	if _, err := json.Marshal(value); err != nil {
		return fmt.Sprint(value)
	}
	return value
}

func jsonObject[K comparable](entries map[K]any) map[string]any {
	object := make(map[string]any, len(entries))
	for key, item := range entries {
		object[fmt.Sprint(key)] = jsonValue(item)
	}
	return object
}

// AppendJSON appends a value, with control characters escaped. It panics on one that JSON cannot hold, which jsonValue never returns.
func AppendJSON(buf []byte, value any) []byte {
	out := bytes.NewBuffer(buf)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	text := out.Bytes()
	return append(text[:len(buf)], mqsc.PrintableJSON(text[len(buf):len(text)-1])...)
}
