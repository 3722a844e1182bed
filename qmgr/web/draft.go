package web

import (
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/intake"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// The headers that describe a message. Answers spell them as IBM MQ does, for scripts that search for them.
const (
	messageIDHeader     = "ibm-mq-md-messageId"
	correlationIDHeader = "ibm-mq-md-correlationId"
	expiryHeader        = "ibm-mq-md-expiry"
	persistenceHeader   = "ibm-mq-md-persistence"
	priorityHeader      = "ibm-mq-md-priority"
	replyToHeader       = "ibm-mq-md-replyTo"
	propertiesHeader    = "ibm-mq-usr"
)

const (
	persistent, nonPersistent = "persistent", "nonPersistent"
	unlimited                 = "unlimited"
	maxExpiryMillis           = 99_999_999_900

	binaryType = "application/octet-stream"
)

var textTypes = []string{"text/plain", "text/html", "text/xml", jsonType, "application/xml"}

// draft is a message to put, as far as the request's headers describe it.
type draft struct {
	qmgr.Message
	to, correlationID, replyTo codec.Value
	properties                 []byte
	contentType                string
	version                    version
}

func readDraft(h http.Header, v version) (*draft, error) {
	d := &draft{Message: qmgr.Message{Persistence: qmgr.NonPersistent, Priority: qmgr.PriorityAsQueue}, version: v}
	media, parameters, err := mime.ParseMediaType(h.Get("Content-Type"))
	charset := strings.ToLower(parameters["charset"])
	switch {
	case err != nil || media != binaryType && !slices.Contains(textTypes, media):
		return nil, failf(http.StatusUnsupportedMediaType, "the Content-Type must be one of %s, %s", strings.Join(textTypes, ", "), binaryType)
	case charset != "" && charset != "utf-8" && charset != "us-ascii":
		return nil, failf(http.StatusUnsupportedMediaType, "the charset must be UTF-8; send other text as %s", binaryType)
	case h.Get("Content-Encoding") != "":
		return nil, failf(http.StatusUnsupportedMediaType, "a Content-Encoding would be lost; send the bytes as %s without one", binaryType)
	case media != binaryType:
		media += ";charset=utf-8"
	}
	d.contentType = media
	for name, values := range h {
		name = strings.ToLower(name)
		if !strings.HasPrefix(name, "ibm-mq-md-") {
			continue
		}
		if len(values) > 1 {
			return nil, failf(http.StatusBadRequest, "the header %.60s must be given once", name)
		}
		if err := d.set(name, values[0]); err != nil {
			return nil, err
		}
	}
	if list := strings.Join(h.Values(propertiesHeader), ","); list != "" {
		if d.properties, err = parseProperties(list); err != nil {
			return nil, err
		}
		parsed, _ := message.Read(d.properties) // it has just been made, and is whole
		d.DuplicateID, _ = parsed.IDs()
	}
	return d, nil
}

// set refuses a header that it does not know: a misspelt persistence would cost the message at a restart.
func (d *draft) set(name, value string) (err error) {
	is := strings.EqualFold
	var n int64
	switch {
	case is(name, correlationIDHeader):
		if value != "" {
			d.correlationID, err = parseID(correlationIDHeader, value, d.version)
		}
	case is(name, expiryHeader):
		if !is(value, unlimited) {
			n, err = number(expiryHeader, value, 1, maxExpiryMillis)
			d.TTL = time.Duration(n) * time.Millisecond
		}
	case is(name, priorityHeader):
		if !is(value, "asDestination") {
			n, err = number(priorityHeader, value, 0, 9)
			d.Priority = int(n)
		}
	case is(name, persistenceHeader):
		if is(value, persistent) {
			d.Persistence = qmgr.Persistent
		} else if !is(value, nonPersistent) {
			err = failf(http.StatusBadRequest, "%s is %.60q, and must be %s or %s", persistenceHeader, value, persistent, nonPersistent)
		}
	case is(name, replyToHeader):
		if headerSafe.MatchString(value) {
			d.replyTo = appendSized(nil, codeString, []byte(value))
		} else if value != "" {
			err = failf(http.StatusBadRequest, "%s is %.60q, and must be QUEUE or QUEUE@QM", replyToHeader, value)
		}
	default:
		err = failf(http.StatusBadRequest, "a put takes no header %.60s", name)
	}
	return err
}

// message returns the AMQP message. It has no header section, since each delivery is given one.
func (d *draft) message(id codec.Value, user string, body *intake.Partial) (qmgr.Message, error) {
	now := time.Now()
	fields := codec.Composite(nil, codec.Properties).Value(id).Binary([]byte(user)).Value(d.to).Null().
		Value(d.replyTo).Value(d.correlationID).Symbol(d.contentType).Null()
	if d.TTL > 0 {
		fields = fields.Time(now.Add(d.TTL))
	} else {
		fields = fields.Null()
	}
	head := append(fields.Time(now).Done(), d.properties...)
	// Refuse a message whose headers would be too long to get over HTTP. Measure them as
	// version 1 of the API writes them, since its ids are the longest.
	if size := headerBytes(messageHeaders(head, 1)); size > maxMessageHeaderBytes {
		return qmgr.Message{}, failf(http.StatusRequestHeaderFieldsTooLarge, "the message's ids, reply-to and properties take %d bytes as headers, and the limit is %d", size, maxMessageHeaderBytes)
	}
	head = appendSize(codec.Describe(head, codec.Data), codeBinary, body.Len())
	data, err := body.Join(head, nil, message.OriginBytes(user))
	if err != nil {
		return qmgr.Message{}, err
	}
	if d.contentType != binaryType && !utf8.Valid(data[len(head):]) {
		return qmgr.Message{}, failf(http.StatusBadRequest, "the body is not UTF-8 text; send it as %s", binaryType)
	}
	m := d.Message
	m.Data, m.Spare = data, true
	return m, nil
}
