package amqp

// producerCredit is how many messages a link may have sent and not yet had answered.
const producerCredit = 1024

// grantCredit tops the credit up once half of it has been used and answered, unless the link's address is full and blocks its producers.
func (l *producerLink) grantCredit() {
	if l.closed || l.session.conn.move.stage != working || l.unblock != nil || l.credit+l.unconfirmed > producerCredit/2 {
		return
	}
	if l.producer != nil {
		if room := l.producer.Blocked(); room != nil {
			unblock := make(chan struct{})
			l.unblock = unblock
			l.session.conn.workers.Go(func() { l.awaitRoom(room, unblock) })
			return
		}
	}
	l.credit = producerCredit - l.unconfirmed
	l.sendFlow()
}

func (l *producerLink) awaitRoom(room, closed <-chan struct{}) {
	select {
	case <-closed:
		return
	case <-room:
	}
	c := l.session.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	l.unblock = nil
	l.grantCredit()
}
