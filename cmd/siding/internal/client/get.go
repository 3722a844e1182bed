package client

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/amqp"
)

// How much is fetched ahead of what has been handled, and how much is handled at once.
const (
	prefetchMessages = 512
	prefetchBytes    = 32 << 20
	batchMessages    = prefetchMessages / 4
)

// GetOptions say which messages to get, and when to stop.
type GetOptions struct {
	Count    int           // the most to take; 0 for no limit
	Wait     time.Duration // how long the queue may stay empty
	Browse   bool
	Selector string
	// Topic says that the name is a topic string, to subscribe to. Durable, unless it is blank, names a subscription that outlasts the get.
	Topic   bool
	Durable string
}

// Handler deals with messages in order, and returns how many it has finished
// with. Those are acknowledged; an error ends the get, and the rest go back.
type Handler func(ctx context.Context, messages []*goamqp.Message) (int, error)

// fetcher receives from a queue, and knows when the queue is empty.
//
// An AMQP drain would tell it that, but go-amqp withdraws its credit when it drains.
// So it asks the queue manager, by a link property, to report each time the queue is empty.
type fetcher struct {
	receiver *goamqp.Receiver
	options  GetOptions
	issued   int // credit, in all
	largest  int // the size of the largest body so far

	mu       sync.Mutex
	received int
	emptyAt  int64  // the delivery count at which the queue was last empty; -1 before that
	onEmpty  func() // starts the wait of a Receive in progress
}

// Get hands a queue's messages to handle until options or ctx say to stop.
// It returns once their removal is on disk, with the rest back on the queue and no attempt counted.
// A browse does not carry on after a failover, since it would begin again.
func (c *Client) Get(ctx context.Context, queue string, options GetOptions, handle Handler) error {
	count, handled := options.Count, 0
	counting := func(ctx context.Context, messages []*goamqp.Message) (int, error) {
		n, err := handle(ctx, messages)
		handled += n
		c.failover.brief = 0
		return n, err
	}
	for {
		err := c.getOnce(ctx, queue, options, counting)
		if !c.mayCarryOn(ctx, err) || options.Browse && handled > 0 || count > 0 && handled == count {
			return c.explain(err)
		}
		if err := c.reconnect(ctx, err, "; the last messages before that may come again"); err != nil {
			return err
		}
		options.Count = max(0, count-handled)
	}
}

// getOnce gets through the connection that the client has now.
func (c *Client) getOnce(ctx context.Context, queue string, options GetOptions, handle Handler) error {
	f := &fetcher{options: options, emptyAt: -1}
	link := &goamqp.ReceiverOptions{
		Credit:                -1, // issued by hand, so that no more than count are ever taken
		SourceCapabilities:    []string{"queue"},
		Properties:            map[string]any{amqp.ReportEmpty: true},
		OnLinkStateProperties: f.noteEmpty,
	}
	if options.Topic {
		link.SourceCapabilities = []string{"topic"}
	}
	if options.Durable != "" {
		link.Name, link.SourceCapabilities = options.Durable, []string{"topic", "global"}
		link.SourceDurability, link.SourceExpiryPolicy = goamqp.DurabilityUnsettledState, goamqp.ExpiryPolicyNever
	}
	if options.Browse {
		link.SourceDistributionMode, link.Properties[amqp.BrowseDelayed] = "copy", true
	}
	if options.Selector != "" {
		link.Filters = []goamqp.LinkFilter{goamqp.NewSelectorFilter(options.Selector)}
	}
	var err error
	if f.receiver, err = c.session.NewReceiver(context.WithoutCancel(ctx), queue, link); err != nil {
		return err
	}
	unhandled, err := f.run(ctx, handle)
	return cmp.Or(err, f.close(context.WithoutCancel(ctx), c.session, unhandled))
}

func (f *fetcher) run(ctx context.Context, handle Handler) (unhandled []*goamqp.Message, err error) {
	settling := context.WithoutCancel(ctx)
	for ctx.Err() == nil && (f.options.Count == 0 || f.received < f.options.Count) {
		batch, err := f.fetch(ctx)
		if len(batch) == 0 {
			return nil, err
		}
		handled, err := handle(ctx, batch)
		for _, m := range batch[:handled] {
			if failed := f.receiver.AcceptMessage(settling, m); failed != nil {
				return nil, cmp.Or(err, failed)
			}
		}
		if err != nil || handled < len(batch) {
			return batch[handled:], err
		}
	}
	return nil, nil
}

// fetch returns the messages that are here, waiting for one if need be, or none when it is time to stop.
func (f *fetcher) fetch(ctx context.Context) ([]*goamqp.Message, error) {
	if err := f.issueCredit(); err != nil {
		return nil, err
	}
	m, err := f.await(ctx)
	var batch []*goamqp.Message
	for ; m != nil; m = f.receiver.Prefetched() {
		f.largest = max(f.largest, len(m.GetData()), 1)
		batch = append(batch, m)
		if len(batch) == batchMessages {
			break
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.received += len(batch)
	return batch, err
}

// issueCredit asks for one message to begin with, and then for as many of that size as fit in memory.
func (f *fetcher) issueCredit() error {
	window := 1
	if f.largest > 0 {
		window = min(max(prefetchBytes/f.largest, 1), prefetchMessages)
	}
	target := min(f.received+window, cmp.Or(f.options.Count, math.MaxInt))
	if target <= f.issued || f.issued-f.received > window/2 {
		return nil
	}
	more := target - f.issued
	f.issued = target
	return f.receiver.IssueCredit(uint32(more))
}

// await returns the next message, or nil once the queue has been empty for the wait or ctx has ended.
func (f *fetcher) await(ctx context.Context) (*goamqp.Message, error) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	timer := time.AfterFunc(math.MaxInt64, giveUp)
	defer timer.Stop()
	f.whenEmpty(func() { timer.Reset(f.options.Wait) })
	defer f.whenEmpty(nil)

	m, err := f.receiver.Receive(ctx, nil)
	if err != nil && ctx.Err() != nil {
		return nil, nil
	}
	return m, err
}

func (f *fetcher) whenEmpty(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onEmpty = do
	f.checkEmpty()
}

func (f *fetcher) noteEmpty(properties map[string]any) {
	if count, ok := properties[amqp.ReportEmpty].(uint32); ok {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.emptyAt = int64(count)
		f.checkEmpty()
	}
}

func (f *fetcher) checkEmpty() {
	if f.onEmpty != nil && f.emptyAt == int64(uint32(f.received)) {
		f.onEmpty()
	}
}

// close releases what was not handled, and what was fetched ahead. The drain
// comes first: once it is answered, nothing more is on its way.
func (f *fetcher) close(ctx context.Context, session *goamqp.Session, unhandled []*goamqp.Message) error {
	if err := f.receiver.DrainCredit(ctx, nil); err != nil {
		return err
	}
	for m := f.receiver.Prefetched(); m != nil; m = f.receiver.Prefetched() {
		unhandled = append(unhandled, m)
	}
	for _, m := range unhandled {
		if err := f.receiver.ReleaseMessage(ctx, m); err != nil {
			return err
		}
	}
	if f.options.Durable != "" {
		return session.Close(ctx) // closing the link would end the subscription
	}
	return f.receiver.Close(ctx)
}
