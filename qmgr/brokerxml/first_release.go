package brokerxml

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// FirstReleaseScript returns the Script that the first release made of the same file.
// That release stored a digest of its script and none of the source, so this is how
// to tell whether a file has changed since it applied it. It is not for running.
func (t *Translation) FirstReleaseScript() []byte { return t.firstRelease }

var (
	firstReleaseName    = regexp.MustCompile(`^[A-Za-z0-9./_%-]{1,255}$`)
	firstReleasePattern = regexp.MustCompile(`^(?:[*#]|[A-Za-z0-9/_%-]*)(?:\.(?:[*#]|[A-Za-z0-9/_%-]*))*$`)
)

// A firstRelease reads addresses and their settings as that release did. What it makes of a file must never change.
type firstRelease struct {
	reader
	queues     queues
	firstQueue map[string]string // of each address
	settings   settings
	topics     []string
}

// firstReleaseScript takes from today's broker the parts that are still read as they were.
func (r *reader) firstReleaseScript(top *element, today broker, signs wildcards) []byte {
	f := firstRelease{
		reader: reader{Options: r.Options, whole: r.whole}, firstQueue: map[string]string{},
		queues: queues{byName: map[string]*element{}}, settings: settings{byName: map[string]*setting{}},
	}
	f.readAddresses(top, today.queues)
	f.readSettings(top, signs)
	b := broker{cluster: today.cluster, queues: &f.queues, settings: f.settings.list, mode: today.mode, delay: today.delay}
	for _, a := range today.acceptors {
		a.values = nil
		b.acceptors = append(b.acceptors, a)
	}
	return b.script(r.whole).text.Bytes()
}

func (f *firstRelease) usable(name string) bool {
	return firstReleaseName.MatchString(name) && !strings.HasPrefix(name, "SYSTEM.")
}

func (f *firstRelease) addQueue(q queue, e *element) {
	f.queues.list, f.queues.byName[q.name] = append(f.queues.list, q), e
	f.firstQueue[q.address] = cmp.Or(f.firstQueue[q.address], q.name)
}

func (f *firstRelease) readAddresses(top *element, today *queues) {
	underAddress := map[*element]bool{}
	for _, e := range top.entries("addresses", "address") {
		for _, entry := range slices.Concat(e.listEntries("anycast", "queue"), e.listEntries("multicast", "queue")) {
			underAddress[entry] = true
		}
		if name, _ := f.required(e, "name"); f.usable(name) && e.has("multicast") && !e.has("anycast") {
			f.topics = append(f.topics, name)
		}
	}
	for _, q := range today.list {
		if e := today.byName[q.name]; underAddress[e] && f.usable(q.name) && f.usable(q.address) {
			q.delivery = nil
			f.addQueue(q, e)
		}
	}
}

func (f *firstRelease) readSettings(top *element, signs wildcards) {
	for _, e := range top.entries("address-settings", "address-setting") {
		match, _ := f.required(e, "match")
		if name, ok := f.patternName(match, signs); ok && f.settings.byName[name] == nil {
			f.settings.findOrAdd(name).values = attributes{
				"CLWLMODE": f.mode(e), "REDISTDL": f.delay(e), "BOTHRESH": f.attempts(e), "AUTOCRT": f.autoCreate(e),
				"DEADQ": f.queueFor(e, "dead-letter-address"), "EXPIRYQ": f.queueFor(e, "expiry-address"),
			}
		}
	}
	if f.whole {
		f.settings.findOrAdd("#").values.fillIn(attributes{"BOTHRESH": "10", "AUTOCRT": "YES"})
	}
	for _, topic := range f.topics {
		f.settings.findOrAdd(topic).values["AUTOCRT"] = "NO"
	}
}

func (f *firstRelease) patternName(match string, signs wildcards) (string, bool) {
	words := signs.split(match)
	for i, word := range words {
		switch word {
		case signs.anyWords:
			words[i] = "#"
		case signs.oneWord:
			words[i] = "*"
		case "#", "*":
			return "", false
		}
	}
	name := signs.join(words)
	splitsAtDots := signs.delimiter == "." || name == "#" || !strings.ContainsAny(name, "#*")
	return name, splitsAtDots && len(name) <= 255 && firstReleasePattern.MatchString(name)
}

// autoCreate folds the three auto-create settings into one.
func (f *firstRelease) autoCreate(e *element) string {
	queues, _ := f.yesOrNo(e, "auto-create-queues")
	jmsQueues, _ := f.yesOrNo(e, "auto-create-jms-queues")
	addresses, _ := f.yesOrNo(e, "auto-create-addresses")
	return cmp.Or(onlyIf(addresses == "NO", "NO"), queues, jmsQueues)
}

// queueFor returns the first queue of a dead-letter or expiry address, and adds one if a whole file has none.
func (f *firstRelease) queueFor(parent *element, name string) string {
	address, e := f.text(parent, name)
	if !f.usable(address) {
		return ""
	}
	if f.whole && f.firstQueue[address] == "" && f.queues.byName[address] == nil {
		f.addQueue(queue{name: address, address: address}, e)
	}
	return quote(cmp.Or(f.firstQueue[address], address))
}
