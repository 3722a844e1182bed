package amqp

import (
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
)

// prefix is what a client puts before an address to say whether it means a queue or a topic. The zero value is none.
type prefix struct {
	text    string
	routing qmgr.Routing
}

// prefixes are a channel's ANYPFX and MULTIPFX.
type prefixes struct{ queue, topic catalog.Prefixes }

func prefixesOf(channel mqsc.Object) prefixes {
	return prefixes{catalog.ParsePrefixes(channel.Text("ANYPFX")), catalog.ParsePrefixes(channel.Text("MULTIPFX"))}
}

// cut takes the longest prefix off an address, if it has one and more after it.
func (all prefixes) cut(address string) (found prefix, rest string) {
	switch queue, topic := all.queue.Longest(address), all.topic.Longest(address); {
	case len(topic) > len(queue):
		found = prefix{topic, qmgr.Multicast}
	case queue != "":
		found = prefix{queue, qmgr.Anycast}
	}
	return found, address[len(found.text):]
}
