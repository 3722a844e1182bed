package web

import (
	"bytes"
	"iter"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

const (
	plainType = "text/plain;charset=utf-8"
	// sectionsType marks a body that is neither text nor bytes, given in AMQP's encoding.
	sectionsType = "application/x-amqp-sections"
	// maxTypeBytes is longer than any registered media type with its parameters.
	maxTypeBytes = 255
)

// The headers that say who put a message and when. A put cannot set them.
const (
	putUserHeader = "siding-put-user"
	putTimeHeader = "siding-put-time"
)

// toHTTP returns the headers and the body that stand for a message.
func toHTTP(d *qmgr.Delivery, v version) (http.Header, []byte, error) {
	h := messageHeaders(d.Data, v)
	if size := headerBytes(h); size > maxMessageHeaderBytes {
		return nil, nil, failf(http.StatusInternalServerError,
			"the first message's ids, reply-to and properties take %d bytes as headers, and the limit is %d; get it over AMQP", size, maxMessageHeaderBytes)
	}
	expiry, persistence := unlimited, nonPersistent
	if !d.Expiry.IsZero() {
		expiry = strconv.FormatInt(max(1, time.Until(d.Expiry).Milliseconds()), 10)
	}
	if d.Persistent {
		persistence = persistent
	}
	h[expiryHeader], h[persistenceHeader], h[priorityHeader] = []string{expiry}, []string{persistence}, []string{strconv.Itoa(d.Priority)}
	if origin := d.Origin; origin.User != "" {
		h[putUserHeader], h[putTimeHeader] = []string{headerText(origin.User)}, []string{putTime(origin)}
	}
	contentType, body := content(d.Data)
	h.Set("Content-Type", contentType)
	return h, body, nil
}

// messageHeaders returns the HTTP headers for the fields and properties that a message's producer set.
func messageHeaders(data []byte, v version) http.Header {
	m, _ := message.Read(data) // bytes that are not AMQP have no properties
	h := http.Header{}
	set := func(name, value string) {
		if value != "" {
			h[name] = []string{value}
		}
	}
	set(messageIDHeader, formatID(m.Field(message.MessageID), v))
	set(correlationIDHeader, formatID(m.Field(message.CorrelationID), v))
	to, _ := m.Field(message.ReplyTo).Text()
	set(replyToHeader, headerText(string(to)))
	for kind, section := range sections(data) {
		if kind == codec.ApplicationProperties {
			_, properties, _ := section.Described()
			set(propertiesHeader, formatProperties(properties))
		}
	}
	return h
}

// headerText percent-encodes text that a header cannot hold as it is.
func headerText(text string) string {
	if headerSafe.MatchString(text) {
		return text
	}
	return url.PathEscape(text)
}

func putTime(origin qmgr.Origin) string { return origin.Time.UTC().Format("2006-01-02T15:04:05.000Z") }

func headerBytes(h http.Header) (size int) {
	for name, values := range h {
		size += len(name) + len(values[0])
	}
	return size
}

func sections(data []byte) iter.Seq2[codec.Descriptor, codec.Value] {
	return func(yield func(codec.Descriptor, codec.Value) bool) {
		for rest := data; len(rest) > 0; {
			section, after, err := codec.Split(rest)
			if kind, _, _ := section.Described(); err != nil || !yield(kind, section) {
				return
			}
			rest = after
		}
	}
}

// content returns a message's body. Every message has one, so that none can block its queue.
func content(data []byte) (contentType string, body []byte) {
	m, err := message.Read(data)
	if err != nil {
		return binaryType, data
	}
	var parts [][]byte
	for kind, section := range sections(data) {
		if kind < codec.Data || kind > codec.BodyValue {
			continue
		}
		_, value, _ := section.Described()
		part, ok := value.Binary()
		if !ok {
			part, ok = value.Text()
		}
		if !ok && !value.IsNull() {
			contentType, part = sectionsType, section
		}
		parts = append(parts, part)
	}
	if len(parts) == 1 {
		body = parts[0]
	} else {
		body = bytes.Join(parts, nil)
	}
	stated, _ := m.Field(message.ContentType).Text()
	switch {
	case contentType != "":
		return contentType, body
	case len(stated) <= maxTypeBytes && headerSafe.Match(stated) && bytes.ContainsRune(stated, '/'):
		return string(stated), body
	case utf8.Valid(body):
		return plainType, body
	}
	return binaryType, body
}

func summarize(data []byte, v version) listedMessage {
	m, _ := message.Read(data)
	entry := listedMessage{Format: "MQNONE"}
	// An id too long for a header is left out, which bounds the list.
	if id := m.Field(message.MessageID); len(id) <= maxMessageHeaderBytes {
		entry.MessageID = formatID(id, v)
	}
	if id := m.Field(message.CorrelationID); len(id) <= maxMessageHeaderBytes {
		entry.CorrelationID = formatID(id, v)
	}
	contentType, _ := content(data)
	if media, _, _ := mime.ParseMediaType(contentType); strings.HasPrefix(media, "text/") || slices.Contains(textTypes, media) {
		entry.Format = "MQSTR"
	}
	return entry
}
