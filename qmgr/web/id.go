package web

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// An IBM MQ id is 24 bytes, and an AMQP one is binary, a string, a UUID or a
// number. These prefixes, which are those of the AMQP JMS mapping, let every id
// pass through HTTP and keep its type, so that a reply finds its request.
const (
	idBytes = 24

	idPrefix     = "ID:"
	typedPrefix  = "ID:AMQP_"
	binaryPrefix = "ID:AMQP_BINARY:"
	stringPrefix = "ID:AMQP_STRING:"
	ulongPrefix  = "ID:AMQP_ULONG:"
	uuidPrefix   = "ID:AMQP_UUID:"
)

// The AMQP type codes of the values that are built here.
const (
	codeTrue, codeFalse                    = 0x41, 0x42
	codeByte, codeShort, codeInt, codeLong = 0x51, 0x61, 0x71, 0x81
	codeSmallInt                           = 0x54
	codeFloat, codeDouble                  = 0x72, 0x82
	codeUlong, codeUUID                    = 0x80, 0x98
	codeBinary, codeString                 = 0xb0, 0xb1
)

func appendSized(buf []byte, code byte, data []byte) codec.Value {
	return append(appendSize(buf, code, len(data)), data...)
}

func appendSize(buf []byte, code byte, size int) []byte {
	return binary.BigEndian.AppendUint32(append(buf, code), uint32(size))
}

// newMessageID draws an id at random, unless the put has a duplicate id. Then it follows
// from that, so that a repeated put is answered with the id of the message that was stored.
func newMessageID(manager, address string, duplicateID []byte) codec.Value {
	id := fmt.Appendf(nil, "AMQ %-12.12s%8s", manager, "")
	if len(duplicateID) > 0 {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", manager, address, duplicateID))
		copy(id[16:], sum[:])
	} else {
		_, _ = rand.Read(id[16:]) // it never fails
	}
	return appendSized(nil, codeBinary, id)
}

var (
	hexID = regexp.MustCompile(`^(ID:)?[0-9A-Fa-f]{48}$`)
	// headerSafe is text that a header carries unchanged.
	headerSafe = regexp.MustCompile(`^[!-~]([ -~]*[!-~])?$`)
)

// formatID writes an id so that parseID gives it back. An absent one is "".
func formatID(id codec.Value, v version) string {
	if b, ok := id.Binary(); ok && len(b) == idBytes {
		if v < 3 {
			return hex.EncodeToString(b)
		}
		return idPrefix + hex.EncodeToString(b)
	}
	text, ok := id.Text()
	if !ok {
		return formatTypedID(id)
	}
	if s := string(text); v >= 3 && headerSafe.MatchString(s) && !hexID.MatchString(s) && !strings.HasPrefix(s, typedPrefix) {
		return s
	}
	return stringPrefix + url.PathEscape(string(text))
}

// formatTypedID writes an id that is not text as JMS, and so a selector, has it.
func formatTypedID(id codec.Value) string {
	if b, ok := id.Binary(); ok {
		return fmt.Sprintf("%s%X", binaryPrefix, b)
	}
	if n, ok := id.Uint(); ok {
		return fmt.Sprint(ulongPrefix, n)
	}
	if u, ok := id.UUID(); ok {
		return uuidPrefix + formatUUID(u)
	}
	return ""
}

func formatUUID(u []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

func parseID(name, text string, v version) (codec.Value, error) {
	if hexID.MatchString(text) {
		text = binaryPrefix + strings.TrimPrefix(text, idPrefix)
	}
	typedText, isTyped := strings.CutPrefix(text, typedPrefix)
	switch {
	case isTyped:
		_, rest, _ := strings.Cut(typedText, ":")
		if id := parseTypedID(strings.TrimSuffix(text, rest), rest); id != nil {
			return id, nil
		}
		return nil, failf(http.StatusBadRequest, "%s is %.80q; after %s must come BINARY:hex, STRING:text, ULONG:number or UUID:uuid", name, text, typedPrefix)
	case v < 3:
		return nil, failf(http.StatusBadRequest, "%s is %.80q, and must be %d hex digits; v3 of the API also takes text", name, text, 2*idBytes)
	case !utf8.ValidString(text):
		return nil, failf(http.StatusBadRequest, "%s must be UTF-8 text", name)
	}
	return appendSized(nil, codeString, []byte(text)), nil
}

func parseTypedID(prefix, text string) codec.Value {
	switch prefix {
	case binaryPrefix:
		if b, err := hex.DecodeString(text); err == nil {
			return appendSized(nil, codeBinary, b)
		}
	case stringPrefix:
		if s, err := url.PathUnescape(text); err == nil && utf8.ValidString(s) {
			return appendSized(nil, codeString, []byte(s))
		}
	case ulongPrefix:
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return binary.BigEndian.AppendUint64([]byte{codeUlong}, n)
		}
	case uuidPrefix:
		if u, err := hex.DecodeString(strings.ReplaceAll(text, "-", "")); err == nil && len(u) == 16 {
			return append([]byte{codeUUID}, u...)
		}
	}
	return nil
}

// selectID returns the selector for messages that have this message or correlation id.
func selectID(field message.Field, id codec.Value) string {
	name, value := "JMSCorrelationID", formatTypedID(id)
	if text, ok := id.Text(); ok {
		value = string(text)
	}
	if field == message.MessageID {
		name = "JMSMessageID"
		if !strings.HasPrefix(value, idPrefix) {
			value = "ID:AMQP_NO_PREFIX:" + value
		}
	}
	return name + " = '" + strings.ReplaceAll(value, "'", "''") + "'"
}
