package daemon

import (
	"slices"
	"strings"
)

// The instances of a replicated queue manager may keep a start-up file under different paths, and while a
// new version is rolled out some still have the old one. So there a file is known by its content alone, and
// no content is applied twice. The digests stay when the queue manager goes back to one instance.
const (
	everAppliedKey = "ever applied"
	maxEverApplied = 1024
)

func (p *process) everApplied() []string { return strings.Fields(p.manager.Applied(everAppliedKey)) }

// appliedBefore reports whether any instance has applied this content.
func (p *process) appliedBefore(file startupFile) bool {
	digests := p.everApplied()
	return slices.Contains(digests, digestOf(file.script)) || file.translation != nil && slices.Contains(digests, file.translation.SourceDigest)
}

// rememberApplied adds what is recorded under each file's key, which may be from before the queue manager was replicated.
func (p *process) rememberApplied() error {
	if p.manager.Group() == nil {
		return nil
	}
	digests := p.everApplied()
	known := len(digests)
	for _, digest := range strings.Fields(strings.Join(p.manager.AllApplied(), " ")) {
		if !slices.Contains(digests, digest) {
			digests = append(digests, digest)
		}
	}
	if len(digests) == known {
		return nil
	}
	return p.manager.SetApplied(everAppliedKey, strings.Join(digests[max(0, len(digests)-maxEverApplied):], " "))
}
