package daemon

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// The queue manager keeps, under a start-up file's key, the digest of the MQSC that was
// last applied. That is enough for an MQSC file. The MQSC of a broker.xml also depends
// on the release that translates it, so for that file it keeps a lastSeen as well.
const (
	// Each broker.xml succeeds the last, wherever it lies, so all share one key.
	brokerXMLKey = "broker.xml"
	lastSeenKey  = "broker.xml last seen"
)

// lastSeen describes the broker.xml of the latest start, whether or not it was applied then.
type lastSeen struct {
	// source and script are the digests of the file, and of the MQSC that it stood for.
	source, script string
	// applied is what was under brokerXMLKey. If that differs now, the first release
	// has applied a file since, or a start was cut short, and this record is out of date.
	applied string
}

func digestOf(script []byte) string { return fmt.Sprintf("%x", sha256.Sum256(script)) }

// unchanged reports whether a file has been applied and has not changed since.
func (p *process) unchanged(file startupFile) bool {
	applied, script := p.manager.Applied(file.key), digestOf(file.script)
	if file.translation == nil {
		return applied == script
	}
	if seen := p.lastSeen(); seen.applied == applied && applied != "" {
		return seen.source == file.translation.SourceDigest || seen.script == script
	}
	return applied == script || applied == digestOf(file.translation.FirstReleaseScript())
}

func (p *process) lastSeen() lastSeen {
	digests := strings.Fields(p.manager.Applied(lastSeenKey))
	if len(digests) != 3 {
		return lastSeen{}
	}
	return lastSeen{source: digests[0], script: digests[1], applied: digests[2]}
}

// noteSeen records a broker.xml that has just been applied, or found unchanged.
func (p *process) noteSeen(file startupFile) error {
	seen := lastSeen{source: file.translation.SourceDigest, script: digestOf(file.script), applied: p.manager.Applied(file.key)}
	if seen == p.lastSeen() {
		return nil
	}
	if seen.script != seen.applied {
		p.log.Warn("this release makes other MQSC of the file than was applied; see it with siding import, and run the commands that you want", "file", file.name)
	}
	return p.manager.SetApplied(lastSeenKey, strings.Join([]string{seen.source, seen.script, seen.applied}, " "))
}
