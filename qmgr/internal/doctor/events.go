package doctor

// events finds the event queues that refuse what is put to them.
func (e *examination) events() {
	for _, loss := range e.EventLosses {
		f := e.find("events", Problem, "%s is losing the events for %s, %d in a row so far: %v.", e.name, loss.Queue, loss.Events, loss.Cause)
		f.Advice = "Have a program get them, make room for them, or turn them off with ALTER QMGR. This clears when the next one is put."
	}
}
