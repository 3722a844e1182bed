package amqp

import (
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

// prefix is what a client puts before an address to say whether it means a queue or a topic. The zero value is none.
type prefix struct {
	text    string
	routing qmgr.Routing
}

// prefixes are a channel's ANYPFX and MULTIPFX.
type prefixes []prefix

func prefixesOf(channel mqsc.Object) (all prefixes) {
	add := func(list string, routing qmgr.Routing) {
		for text := range strings.SplitSeq(list, ",") {
			if text = strings.TrimSpace(text); text != "" {
				all = append(all, prefix{text, routing})
			}
		}
	}
	add(channel.Text("ANYPFX"), qmgr.Anycast)
	add(channel.Text("MULTIPFX"), qmgr.Multicast)
	return all
}

// cut takes the longest prefix off an address, if it has one and more after it.
func (all prefixes) cut(address string) (found prefix, rest string) {
	for _, p := range all {
		if len(p.text) > len(found.text) && len(p.text) < len(address) && strings.HasPrefix(address, p.text) {
			found = p
		}
	}
	return found, address[len(found.text):]
}
