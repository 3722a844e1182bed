package message

import (
	"strconv"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// DuplicateID is the application property by which a put is known again when its producer repeats it.
const DuplicateID = "_AMQ_DUPL_ID"

// IDs returns the message's duplicate id and its message id. One that is missing, null or empty has no bytes.
func (m *Message) IDs() (duplicate, message []byte) {
	return idBytes(m.Property(DuplicateID)), idBytes(m.Field(MessageID))
}

// idBytes gives equal bytes for equal values, however they are encoded. Text and binary
// are the same id if they have the same bytes, and so are whole numbers of any width or sign.
func idBytes(v codec.Value) []byte {
	if v.IsNull() {
		return nil
	}
	if text, ok := v.Text(); ok {
		return text
	}
	if bytes, ok := v.Binary(); ok {
		return bytes
	}
	// No text starts with these bytes.
	const number, other = 0xff, 0xfe
	if n, ok := v.Uint(); ok {
		return strconv.AppendUint([]byte{number}, n, 10)
	}
	if n, ok := v.Int(); ok {
		return strconv.AppendInt([]byte{number}, n, 10)
	}
	return append([]byte{other}, v...)
}
