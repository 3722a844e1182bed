package doctor

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// ID is the name of the HEALTHACK that acknowledges the finding. It is the same whichever member is asked,
// and changes with the finding's facts and its severity, so that an acknowledgement hides nothing new.
func (f *Finding) ID() string {
	digest := sha256.Sum256([]byte(string(f.Severity) + " " + cmp.Or(f.Facts, f.Explanation)))
	return fmt.Sprintf("%.32s.%X", strings.ToUpper(strings.ReplaceAll(string(f.Check), "-", "_")), digest[:4])
}

// Acknowledge marks the findings that have a HEALTHACK, and returns them all.
func Acknowledge(findings []Finding, acknowledgements []mqsc.Object) []Finding {
	reasons := map[string]string{}
	for _, a := range acknowledgements {
		reasons[a.Name] = a.Text("DESCR")
	}
	for i := range findings {
		if reason, ok := reasons[findings[i].ID()]; ok {
			findings[i].Acknowledged, findings[i].Reason = true, reason
		}
	}
	return findings
}
