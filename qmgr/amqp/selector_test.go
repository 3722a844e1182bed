package amqp

import (
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

func filtered(filters ...goamqp.LinkFilter) *goamqp.ReceiverOptions {
	return &goamqp.ReceiverOptions{Filters: filters}
}

func TestSelectorIsKnownByItsDescriptorAndEchoed(t *testing.T) {
	const text, descriptorName = "color = 'red'", "apache.org:selector-filter:string"
	for key, code := range map[string]uint64{"jms-selector": uint64(codec.SelectorFilter), descriptorName: 0} {
		t.Run(key, func(t *testing.T) {
			r := start(t)
			sender := r.sender("Q", nil)
			for _, color := range []string{"blue", "red"} {
				m := persistent(color)
				m.ApplicationProperties = map[string]any{"color": color}
				r.check(sender.Send(r.ctx, m, nil))
			}
			receiver := r.receiver("Q", filtered(goamqp.NewLinkFilter(key, code, text)))
			if echoed := receiver.LinkSourceFilterValue(key); echoed != text {
				t.Errorf("the reply has %v", echoed)
			}
			r.receive(receiver, "red", 0)
			r.receive(r.receiver("Q", filtered(goamqp.NewSelectorFilter(""))), "blue", 0)
		})
	}
}

func TestBadSelectorRefusesOnlyItsLink(t *testing.T) {
	r := start(t)
	session := r.session()
	another := func(value any) goamqp.LinkFilter {
		return goamqp.NewLinkFilter("another", uint64(codec.SelectorFilter), value)
	}
	for want, options := range map[string]*goamqp.ReceiverOptions{
		"position 5":       filtered(goamqp.NewSelectorFilter("a = = 1")),
		"must be a string": filtered(another(7)),
		"two selectors":    filtered(goamqp.NewSelectorFilter("a = 1"), another("b = 1")),
	} {
		_, err := session.NewReceiver(r.ctx, "Q", options)
		r.wantError(err, invalidField, want)
	}
	_, err := session.NewReceiver(r.ctx, "Q", filtered(goamqp.NewSelectorFilter("a = 1")))
	r.check(err)
}
