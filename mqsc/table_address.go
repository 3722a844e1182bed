package mqsc

import (
	"slices"
	"strings"
)

const (
	inherit   = "INHERIT"
	never     = "NEVER"
	maxFilter = 64 << 10
)

var (
	addressSet = on(KindAddrSet)
	modes      = []string{"STRICT", "ON_DEMAND", "OFF", "OFF_WITH_REDISTRIBUTION"}
	ownMode    = choice(append(slices.Clone(modes), inherit)...)

	addressPatternName = valueType{
		max: maxLongName, wild: true, valid: isPattern, live: []source{{"DISPLAY ADDRSET(*)", "ADDRSET"}},
		about: "a pattern of up to 255 characters: words with dots between, or another mark such as /, each * (one word), # (any number of words) or letters, digits, blanks and / _ % - : ,",
	}
)

var addressSetAttributes = []attribute{
	{"ALTDATE", addressSet, date, "", shown, "Date of the last change"},
	{"ALTTIME", addressSet, clock, "", shown, "Time of the last change"},
	{"AUTOADDR", addressSet, choice(yes, no, inherit), inherit, acts, "Whether an address that has no queue on any member may be published to, subscribed to, or given a queue by AUTOCRT; YES if no pattern says"},
	{"AUTOCRT", addressSet, choice(yes, no, inherit), inherit, acts, "Whether opening an address that has no local queue defines one, as a copy of SYSTEM.DEFAULT.LOCAL.QUEUE; NO if no pattern says"},
	{"BOTHRESH", addressSet, number(0, most, inherit), inherit, acts, "BOTHRESH for queues whose own is 0"},
	{"CLWLMODE", addressSet, ownMode, inherit, acts, "The part that consumers play in routing, for queues whose own CLWLMODE is INHERIT"},
	{"DEADQ", addressSet, queueName, "", acts, "The queue for these addresses' dead letters; if blank, it is inherited"},
	{"DEFROUTE", addressSet, rare(choice("ANYCAST", "MULTICAST", inherit)), inherit, acts, "What an address with no queue and no ROUTING is taken for when a client does not say: a queue (ANYCAST, if no pattern says) or a topic"},
	{"DESCR", addressSet, text(64), "", acts, "A description"},
	{"DUPMSGID", addressSet, choice(yes, no, inherit), inherit, acts, "Whether a put whose message id was seen lately is dropped as a duplicate, for queues whose own DUPMSGID is INHERIT and for aliases"},
	{"DUPWIN", addressSet, number(0, most, inherit), inherit, acts, "How many duplicate ids are remembered for each of these addresses; 0 turns detection off"},
	{"EXPIRYQ", addressSet, queueName, "", acts, "The queue for these addresses' expired messages; if blank, it is inherited"},
	{"NOROUTE", addressSet, rare(choice("REFUSE", "DISCARD", inherit)), inherit, acts, "What becomes of a put that no queue's FILTER passes, or that takes a queue for a topic: a refusal (REFUSE, if no pattern says) or a counted discard"},
	{"REDISTDL", addressSet, number(0, most, never, inherit), inherit, acts, "Milliseconds before redistribution, for queues whose own REDISTDL is INHERIT"},
	{"ROUTING", addressSet, rare(choice("ANYCAST", "MULTICAST", "BOTH", inherit)), inherit, acts, "Whether these addresses are queues (ANYCAST), topics (MULTICAST) or BOTH, even while no queue is bound to them"},
}

// ValidQueueName reports whether a queue or an address may have this name, in quotes if need be.
func ValidQueueName(name string) bool {
	_, ok := queueName.canonical(name, true)
	return ok && name != ""
}

// PatternDelimiter returns the character between the words of an ADDRSET's pattern. It
// is the one beside the first wildcard, as / is in event/#, and a dot if there is none.
func PatternDelimiter(pattern string) string {
	switch i := strings.IndexAny(pattern, "*#"); {
	case i > 0:
		return pattern[i-1 : i]
	case i == 0 && len(pattern) > 1:
		return pattern[1:2]
	}
	return "."
}

func isPattern(pattern string) bool {
	delimiter := PatternDelimiter(pattern)
	isFlawed := func(word string) bool { return word != "*" && word != "#" && !longNamePattern.MatchString(word) }
	return hasClearEnds(pattern) && strings.Contains("./_%-:, ", delimiter) && !slices.ContainsFunc(strings.Split(pattern, delimiter), isFlawed)
}
