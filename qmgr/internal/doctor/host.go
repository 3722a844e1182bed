package doctor

import "time"

const (
	// A certificate draws a warning from warnBefore ahead of its expiry, and is a problem from failBefore ahead of it.
	warnBefore = 30 * 24 * time.Hour
	failBefore = 7 * 24 * time.Hour
	// Room for less than lowDisk bytes is worth a warning, and for less than scarceDisk is a problem.
	lowDisk    = 1 << 30
	scarceDisk = 128 << 20
)

func (e *examination) certificates() {
	for _, c := range e.Certificates {
		left, severity, verb := time.Until(c.At), Warning, "expires"
		if left > warnBefore {
			continue
		}
		// An old authority may well stay in its file after its last certificate has been replaced.
		if left < failBefore && !c.Authority {
			severity = Problem
		}
		if left < 0 {
			verb = "expired"
		}
		f := e.find("certificate", severity, "The certificate of %q in %s on %s %s at %s.", c.Subject, c.File, e.name, verb, c.At.UTC().Format(time.RFC3339))
		f.Advice = "Replace the file, then have it read again."
		f.Run(e.name, "REFRESH SECURITY TYPE(SSL)")
	}
}

func (e *examination) disk() {
	severity := Warning
	switch {
	case e.SpareBytes >= lowDisk:
		return
	case e.SpareBytes < scarceDisk:
		severity = Problem
	}
	f := e.find("disk", severity, "The disk of %s has room for %d MiB more, and then puts are refused.", e.name, e.SpareBytes>>20)
	f.Advice = "Free some space, or consume the deepest queues."
	f.Run(e.name, "DISPLAY QSTATUS(*) WHERE(CURDEPTH GT 0)")
}
