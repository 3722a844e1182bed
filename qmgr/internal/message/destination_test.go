package message

import (
	"bytes"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

func TestAReplyToIsFoundAndReplacedInWholeMessagesOnly(t *testing.T) {
	header := codec.Composite(nil, codec.Header).Bool(true).Done()
	head := codec.Composite(header, codec.Properties).String("id").Null().Null().Null().String("REPLIES").Done()
	for cut := range len(head) {
		if name := ReplyQueue(head[:cut]); name != nil {
			t.Errorf("the first %d bytes have the reply-to %q", cut, name)
		}
	}
	const rest = "whatever follows"
	changed := WithReplyTo(append(head, rest...), "REPLIES@QM1")
	if name := ReplyQueue(changed); string(name) != "REPLIES@QM1" || !bytes.HasPrefix(changed, header) || !bytes.HasSuffix(changed, []byte(rest)) {
		t.Errorf("got %q in %q", name, changed)
	}
}
