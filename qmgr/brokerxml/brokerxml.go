// Package brokerxml turns ActiveMQ Artemis's broker.xml into MQSC.
//
// Invariants: a file gives either errors or a script, never both; whatever in
// it has no effect is named in a notice, which calls it harmless only if it is
// known to be; nothing is read but local files; and no text in a file can become
// a command, or reach a terminal as anything but text.
package brokerxml

import (
	"errors"
	"fmt"

	"github.com/siding-mq/siding/mqsc"
)

// Options supply what a file does not hold.
type Options struct {
	// Property gives the value of a ${name}.
	Property func(name string) (string, bool)
	// CheckFilter returns what is wrong with a selector.
	CheckFilter func(selector string) error
	// Member tells this member from others whose own connector also says 0.0.0.0.
	Member string
}

// Translation is what a file stands for.
type Translation struct {
	// Script can be run again and again, and keeps messages. It is the same for
	// any two files that mean the same.
	Script []byte
	// Notices name what has no effect, or another than in Artemis. Those that start with
	// "changes behaviour:" come first, and say what to do. The rest start with "harmless:".
	Notices []string
	// SourceDigest changes with the file's elements and properties and, unlike Script, never with the release.
	SourceDigest string

	broker       broker
	whole        bool
	defined      map[definition]bool
	firstRelease []byte
}

// maxErrors keeps the report on a file that is wrong throughout readable.
const maxErrors = 20

// A reader turns elements into a broker. It goes on after an error, so that one
// run reports them all.
type reader struct {
	Options
	// whole is false for a fragment, to which Artemis's defaults do not apply.
	whole   bool
	errors  []error
	notices []notice
}

// Translate reads a whole broker.xml or a fragment of one, with the files that it includes.
func Translate(path string, opts Options) (*Translation, error) {
	r := &reader{Options: opts}
	root, err := load(path, r.expand)
	if err != nil {
		return nil, err
	}
	top := r.unwrap(root)
	acceptors, ports := r.acceptors(top)
	signs := r.wildcards(top)
	b := broker{acceptors: acceptors, cluster: r.cluster(top, ports), queues: r.queues(top, signs)}
	b.diverts = r.diverts(top, signs, b.queues)
	b.settings = r.settings(top, signs, b.queues)
	r.checkDivertedRefuges(b.diverts, b.settings)
	b.security = r.security(top, signs, b.queues)
	b.mode, b.delay, b.window = r.mode(top), r.delay(top), r.window(top)
	r.persistIDs(top)
	if len(r.errors) > 0 {
		return nil, errors.Join(r.errors...)
	}
	r.noteUnread(root)
	s := b.script(r.whole)
	return &Translation{
		Script: s.text.Bytes(), Notices: r.sortedNotices(), SourceDigest: r.sourceDigest(root),
		broker: b, whole: r.whole, defined: s.defined, firstRelease: r.firstReleaseScript(top, b, signs),
	}, nil
}

// unwrap returns an element that has the children of <core> or, in a fragment, the top-level elements.
func (r *reader) unwrap(e *element) *element {
	top := &element{place: e.place}
	for _, child := range e.children {
		if child.is("configuration") || child.is("core") {
			child.read, r.whole = true, true
			top.children = append(top.children, r.unwrap(child).children...)
		} else {
			top.children = append(top.children, child)
		}
	}
	return top
}

func (r *reader) fail(e *element, format string, args ...any) {
	switch {
	case len(r.errors) < maxErrors:
		r.errors = append(r.errors, errors.New(e.message(format, args...)))
	case len(r.errors) == maxErrors:
		r.errors = append(r.errors, fmt.Errorf("%s: there are more errors", mqsc.Printable(e.file)))
	}
}

// leniently makes a notice of the errors in an element, and leaves the element out. It is for
// those that the first release did not read, since an upgrade must not stop a queue manager.
func (r *reader) leniently(e *element, read func()) {
	earlier := r.errors
	r.errors = nil
	read()
	if len(r.errors) > 0 {
		e.skipped = true
		r.notices = append(r.notices, notice{changesBehaviour, e.order, fmt.Sprintf("%v; until that is mended, the <%s> is not acted on", r.errors[0], e.name)})
	}
	r.errors = earlier
}
