package qmgr

import (
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

// Blocked returns nil unless the producer should hold back its puts, since its address is full here and ADDRFULL(BLOCK).
// Then it returns a channel that signals when to ask again.
func (p *Producer) Blocked() <-chan struct{} {
	p.m.mu.Lock()
	defer p.m.mu.Unlock()
	p.stopAwaitingRoom()
	path, refusal := p.route.Resolve()
	if refusal != nil || p.closed {
		return nil // and its next put is refused
	}
	blockedBy := func(locals []*queue.Queue) bool {
		for _, q := range locals {
			if q.AddressFull() == catalog.Block {
				p.blockedBy = q
				return true
			}
		}
		return false
	}
	blocked := blockedBy(path.Locals)
	for _, r := range path.Routes {
		blocked = blocked || blockedBy(r.Locals)
	}
	if !blocked {
		return nil
	}
	if p.room == nil {
		p.room = make(chan struct{}, 1)
	}
	p.blockedBy.OnRoom(p.room)
	return p.room
}

func (p *Producer) stopAwaitingRoom() {
	if p.blockedBy != nil {
		p.blockedBy.CancelOnRoom(p.room)
		p.blockedBy = nil
	}
}
