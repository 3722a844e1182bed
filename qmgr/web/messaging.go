package web

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// checkNotModel returns the name that it is given, unless that is a model queue's: nobody could reach the
// dynamic queue once the request had ended. Only a user with the right on the model is told so.
func (c *call) checkNotModel(name string, right qmgr.Right) (string, error) {
	local := strings.TrimSuffix(name, "@"+c.manager.Name())
	if _, queueName, qualified := strings.Cut(local, "::"); qualified && local != name {
		local = queueName
	}
	if o, _ := c.manager.Object(mqsc.FamilyQueue, local); o.Kind != mqsc.KindQModel {
		return name, nil
	}
	if err := c.connection.Allow(right, auth.Queue, local); err != nil {
		return "", c.connection.Refused(access.HandleUse(right).Operation(), name, err)
	}
	return "", reason.WrongQueueType.Refuse("the use of "+local, "it is a QMODEL, and a dynamic queue needs an AMQP connection")
}

func (c *call) put() error {
	name, err := c.checkNotModel(c.request.PathValue("queue"), auth.Put)
	if err != nil {
		return err
	}
	// Rights and the queue come first, so that a refusal need not wait for the body.
	producer, err := c.connection.OpenProducer(name)
	if err != nil {
		return err
	}
	defer producer.Close()
	d, err := readDraft(c.request.Header, c.version)
	if err != nil {
		return err
	}
	return c.send(producer, d)
}

// send puts the request's body, and answers once it is safe.
func (c *call) send(producer *qmgr.Producer, d *draft) error {
	settings, _ := c.manager.Object(mqsc.FamilyQMgr, "")
	limit := settings.Int("MAXMSGL")
	body := c.manager.Intake().Begin()
	defer body.Drop()
	err := c.copyBody(&body, limit)
	if f, ok := errors.AsType[*failure](err); ok && f.status == http.StatusRequestEntityTooLarge {
		return reason.TooBigForManager.Refuse("the put was", "its MAXMSGL is %d bytes; raise it with ALTER QMGR", limit)
	} else if err != nil {
		return err
	}
	id := newMessageID(c.manager.Name(), producer.Address(), d.DuplicateID)
	turn, err := c.manager.Intake().AwaitTurn(c.ctx, body.Len())
	if err != nil {
		return err
	}
	defer turn.End()
	m, err := d.message(id, c.connection.User(), &body)
	if err != nil {
		return err
	}
	safe := make(chan error, 1)
	if err := producer.Put(c.ctx, m, func(err error) { safe <- err }); err != nil {
		return err
	}
	if err := <-safe; err != nil {
		c.header().Set("Connection", "close")
		return reason.InDoubt(err)
	}
	c.header()[messageIDHeader] = []string{formatID(id, c.version)}
	c.status(http.StatusCreated)
	return nil
}

// open opens the queue for the messages that the query asks for.
func (c *call) open(browse bool) (*qmgr.Consumer, error) {
	var conditions []string
	for name, field := range map[string]message.Field{"messageId": message.MessageID, "correlationId": message.CorrelationID} {
		if !c.query.Has(name) {
			continue
		}
		id, err := parseID(name, c.query.Get(name), c.version)
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, selectID(field, id))
	}
	right := auth.Get
	if browse {
		right = auth.Browse
	}
	name, err := c.checkNotModel(c.request.PathValue("queue"), right)
	if err != nil {
		return nil, err
	}
	return c.connection.OpenConsumer(name, qmgr.ConsumerOptions{Browse: browse, Selector: strings.Join(conditions, " AND ")})
}

func (c *call) browse() error { return c.fetch(true, 0) }

func (c *call) get() error {
	millis, err := c.queryNumber("wait", 0, maxWait.Milliseconds())
	if err != nil {
		return err
	}
	return c.fetch(false, time.Duration(millis)*time.Millisecond)
}

func (c *call) fetch(browse bool, wait time.Duration) (err error) {
	consumer, err := c.open(browse)
	if err != nil {
		return err
	}
	// Closing counts a failed delivery for a message that was not settled.
	defer func() { err = cmp.Or(err, consumer.Close()) }()
	delivery, err := await(c.ctx, consumer, wait)
	switch {
	case err != nil:
		return err
	case delivery == nil:
		c.status(http.StatusNoContent)
		return nil
	}
	header, body, err := toHTTP(delivery, c.version)
	if err != nil {
		return err
	}
	if err = context.Cause(c.ctx); err == nil && !browse && c.conn.gone() {
		err = errGone
	}
	if err != nil {
		consumer.Settle(delivery.ID, qmgr.Released)
		return err
	}
	maps.Copy(c.header(), header)
	c.header().Set("Content-Length", strconv.Itoa(len(body)))
	c.status(http.StatusOK)
	if _, err := c.Write(body); err != nil {
		return err
	}
	if err := c.control.Flush(); err != nil {
		return err
	}
	consumer.Settle(delivery.ID, qmgr.Accepted)
	return nil
}

// await returns the first message, or nil if none comes in time.
func await(ctx context.Context, consumer *qmgr.Consumer, wait time.Duration) (*qmgr.Delivery, error) {
	over := time.After(wait)
	for {
		taken, err := consumer.Take(1)
		if err != nil {
			return nil, err
		}
		if len(taken) > 0 {
			return &taken[0], nil
		}
		select {
		case <-consumer.Ready():
		case <-over:
			return nil, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// listedMessage describes a message without its body.
type listedMessage struct {
	MessageID     string `json:"messageId,omitempty"`
	CorrelationID string `json:"correlationId,omitempty"`
	Format        string `json:"format"`
}

func (c *call) list() (err error) {
	limit, err := c.queryNumber("limit", maxListed, maxListed)
	if err != nil {
		return err
	}
	consumer, err := c.open(true)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, consumer.Close()) }()
	messages := []listedMessage{}
	for len(messages) < int(limit) {
		taken, err := consumer.Take(int(limit) - len(messages))
		if err = cmp.Or(err, context.Cause(c.ctx)); err != nil {
			return err
		}
		if len(taken) == 0 {
			break
		}
		for _, delivery := range taken {
			messages = append(messages, summarize(delivery.Data, c.version))
		}
	}
	return c.writeJSON(http.StatusOK, map[string][]listedMessage{"messages": messages})
}
