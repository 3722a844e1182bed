package catalog

import "strings"

// Prefixes are the items of a channel's ANYPFX or MULTIPFX.
type Prefixes []string

// ParsePrefixes reads the value of either attribute.
func ParsePrefixes(list string) (all Prefixes) {
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); text != "" {
			all = append(all, text)
		}
	}
	return all
}

// Longest returns the longest prefix that an address has with more after it, or "".
func (all Prefixes) Longest(address string) (found string) {
	for _, p := range all {
		if len(p) > len(found) && len(p) < len(address) && strings.HasPrefix(address, p) {
			found = p
		}
	}
	return found
}

// WithoutQueuePrefix takes off a name the longest ANYPFX, of any AMQP channel, that it has.
func (c *Catalog) WithoutQueuePrefix(name string) string {
	longest := 0
	for _, prefixes := range c.queuePrefixes {
		longest = max(longest, len(prefixes.Longest(name)))
	}
	return name[longest:]
}
