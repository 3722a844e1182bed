package catalog

import (
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// AutoCreated is the DESCR of a queue that a client made by naming it.
const AutoCreated = "Created on first use"

// MadeBySiding reports whether no operator defined an object: it is a dynamic queue, a subscription's, or one that a
// client made by naming it. An ALTER resets DEFTYPE, so the names that Siding gives count too.
func MadeBySiding(o mqsc.Object) bool {
	if o.Kind != mqsc.KindQLocal {
		return false
	}
	for _, prefix := range []string{DynamicPrefix, DurablePrefix, TemporaryPrefix, ManagedPrefix} {
		if strings.HasPrefix(o.Name, prefix) {
			return true
		}
	}
	ofChannel := strings.HasPrefix(o.Name, channelQueuePrefix) && o.Text("CLCHNAME") == ""
	return ofChannel || o.Text("DEFTYPE") != "PREDEFINED" || o.Text("DESCR") == AutoCreated
}
