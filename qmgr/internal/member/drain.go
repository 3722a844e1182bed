package member

import "github.com/siding-mq/siding/qmgr/internal/store"

// drainTable is kept apart from the records, so that a drain also applies in a cluster that is joined later.
const drainTable store.Table[bool] = "draining"

// Draining reports whether an operator is emptying this queue manager.
func (d *Directory) Draining() bool { return d.draining }

// SetDraining starts or ends a drain. The next Publish tells the clusters.
func (d *Directory) SetDraining(draining bool) {
	d.draining = draining
	drainTable.Save(d.store, "", draining)
}
