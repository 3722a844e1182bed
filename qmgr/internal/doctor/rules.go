package doctor

import (
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// patterns finds the rules and channels whose stored patterns can never match.
func (e *examination) patterns() {
	for _, o := range slices.Concat(e.Catalog.Objects(mqsc.FamilyChlAuth), e.Catalog.Objects(mqsc.FamilyChannel)) {
		for _, flaw := range auth.Flaws(o) {
			noun, name, advice := "CHANNEL", o.Name, "Give the channel a correct SSLPEER."
			if o.Kind == mqsc.KindChlAuth {
				noun, name, advice = "CHLAUTH", o.Profile(), "Set a correct rule, then take this one away with ACTION(REMOVE)."
			}
			f := e.find("pattern", Problem, "In %s(%s) on %s, %s.", noun, name, e.name, flaw)
			f.Advice = advice
			f.Run(e.name, "DISPLAY %s('%s') ALL", noun, name)
		}
	}
}
