package rebalance

// A drain is redistribution on an operator's word: in any mode, with no delay, and
// whether or not anyone consumes, here or there.

// Drain starts or ends a drain. It may release the lock. The caller commits.
func (r *Redistributor) Drain(draining bool) {
	c := &r.config
	if draining == c.Directory.Draining() {
		return
	}
	c.Directory.SetDraining(draining)
	r.endWorkers()
	c.Channels.Publish()
	c.Routes.Invalidate()
	c.Store.Commit()
	r.ConsiderAll()
	if draining {
		c.Log.Info("draining: the clusters send elsewhere and the backlog moves, until RESUME QMGR")
	} else {
		c.Log.Info("the drain has ended")
	}
}

// Tend keeps a drain going. A draining queue must give up its messages even while a consumer
// is attached, and the queue reports none as Unclaimed then, so they are checked for on a timer.
func (r *Redistributor) Tend() {
	if r.config.Directory.Draining() {
		r.ConsiderAll()
		r.RoutesChanged()
	}
}
