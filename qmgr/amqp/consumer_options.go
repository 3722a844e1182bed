package amqp

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/qmgr"
)

// These give a consumer's priority, under the names that Artemis reads: a property of its link, or an option after its address.
const (
	priorityProperty = "priority"
	priorityOption   = "consumer-priority"
)

// consumerOptions returns how a link gets, and takes any options off its source's address.
func consumerOptions(a *attach, source *terminus) (qmgr.ConsumerOptions, error) {
	o := qmgr.ConsumerOptions{Browse: source.browse, Selector: source.selector, Delayed: a.asksFor(BrowseDelayed), Prefetches: true, Routing: source.routing}
	address, query, _ := strings.Cut(source.address, "?")
	source.address, source.suffix = address, source.address[len(address):]
	options, err := url.ParseQuery(query)
	if err != nil {
		return o, failf(invalidField, "the options after the ? of the address are malformed: %v", err)
	}
	for name := range options {
		if name != priorityOption {
			return o, failf(notImplemented, "the address has the option %.80q, and only %s is supported; set the queue's attribute with MQSC", name, priorityOption)
		}
		n, err := strconv.ParseInt(options.Get(name), 10, 32)
		if err != nil {
			return o, failf(invalidField, "%s must be a whole number of 32 bits", priorityOption)
		}
		o.Priority = int(n)
	}
	if given := a.properties.Lookup(priorityProperty); !given.IsNull() {
		if n, ok := given.Int(); ok {
			o.Priority = int(n)
		} else if n, ok := given.Uint(); ok {
			o.Priority = int(min(n, 1<<62))
		} else {
			return o, failf(invalidField, "the link property %s must be a whole number", priorityProperty)
		}
	}
	return o, nil
}
