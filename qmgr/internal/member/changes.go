package member

import "github.com/siding-mq/siding/cluster"

// Changes is how the records differ from when the watcher was last told. The zero value says that anything about the members may.
type Changes struct {
	// Queues has those that have come, changed or gone in any record. One that has changed is there as it was, and as it is.
	Queues []cluster.Queue
	// OnlyQueues means that the members, and all else that they advertise, are the same.
	OnlyQueues bool
}

// noteChange keeps, for the watcher, what a change does to a record. Old may be nil.
func (d *Directory) noteChange(old *cluster.Record, change cluster.Change) {
	d.untold.Queues = append(d.untold.Queues, change.Queues...)
	if old == nil {
		d.untold.OnlyQueues = false
		return
	}
	for _, q := range change.Queues {
		if was, found := old.Queues[q.Name]; found {
			d.untold.Queues = append(d.untold.Queues, was)
		}
	}
	for _, name := range change.Withdrawn {
		d.untold.Queues = append(d.untold.Queues, old.Queues[name])
	}
	d.untold.OnlyQueues = d.untold.OnlyQueues && onlyVersionDiffers(old.Header, change.Header)
}

// onlyVersionDiffers reports whether two headers say the same of a live member. Version 0 marks a stand-in for a record.
func onlyVersionDiffers(a, b cluster.Header) bool {
	return !a.Removed && a.Version != 0 && b.Version != 0 && a.Joined == b.Joined && a.Name == b.Name &&
		(&cluster.Record{Header: a}).Same(&cluster.Record{Header: b})
}

// announceChange is as announceRecords, after a change that the records alone may not show.
func (d *Directory) announceChange() {
	d.untold.OnlyQueues = false
	d.announceRecords()
}

// announceRecords sends each peer the records that it lacks, and tells the watcher.
func (d *Directory) announceRecords() {
	for p := range d.peers {
		p.sendChanges()
	}
	d.tellWatcher()
}

func (d *Directory) tellWatcher() {
	changes := d.untold
	d.untold = Changes{OnlyQueues: true}
	d.watcher.RecordsChanged(changes)
}
