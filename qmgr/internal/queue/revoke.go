package queue

// Revoke makes every later Take fail, and signals Ready so that it is tried. The caller holds the lock.
func (c *Consumer) Revoke(cause error) {
	c.revoked = cause
	c.wake()
}

// QueueName returns the name of the consumer's queue.
func (c *Consumer) QueueName() string { return c.queue.name }
