package queue

import "github.com/siding-mq/siding/xmitq"

// Holders counts the unsettled messages of each connection that has some, by its id.
// It leaves out those that have been handed to a unit of work.
func (q *Queue) Holders() map[string]int {
	holders := map[string]int{}
	for c := range q.consumers {
		if len(c.unsettled) > 0 {
			holders[c.connection] += len(c.unsettled)
		}
	}
	return holders
}

func (q *Queue) isUnsettled(ref xmitq.Ref) bool {
	_, found := q.unsettled.Get(ref.Order)
	return found
}

// browseUnsettled is a round for a browser that asked to see, before the ready messages, those that consumers hold.
func (r *reservation) browseUnsettled() (more bool, err error) {
	refs := firstToRead(r.queue.unsettled.Page(r.cursor, r.limit))
	if len(refs) == 0 {
		r.seesUnsettled = false
		return true, nil
	}
	r.cursor = refs[len(refs)-1].Order + 1
	selected, err := r.selectAmong(refs, r.queue.isUnsettled)
	for i, wanted := range selected {
		if wanted && r.queue.isUnsettled(refs[i]) {
			r.refs = append(r.refs, refs[i])
		}
	}
	return true, err
}
