package message

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// Dead says why, where and when a message was set aside.
type Dead struct {
	Reason       int
	ReasonName   string
	Address      string
	Queue        string
	QueueManager string
	Time         time.Time
	// Condition and Description are the error with which a consumer rejected it, if one did.
	Condition, Description string
}

// deadText is a part of a dead letter's note that is both a message annotation and, since JMS can read no annotation, an application property.
type deadText struct {
	annotation, property string
	of                   func(*Dead) string
}

// The first two have the names that Artemis gives them.
var deadTexts = [...]deadText{
	{"x-opt-ORIG-ADDRESS", "_AMQ_ORIG_ADDRESS", func(d *Dead) string { return d.Address }},
	{"x-opt-ORIG-QUEUE", "_AMQ_ORIG_QUEUE", func(d *Dead) string { return d.Queue }},
	{DeadReasonName, "JMS_SIDING_DeadReason", func(d *Dead) string { return d.ReasonName }},
	{DeadCondition, "JMS_SIDING_DeadCondition", func(d *Dead) string { return d.Condition }},
	{DeadDescription, "JMS_SIDING_DeadDescription", func(d *Dead) string { return d.Description }},
}

// Text returns what the note says under the name of an annotation or a property, and whether that name is the note's.
// It is blank if the note does not say. A nil note has no names.
func (d *Dead) Text(name string) (text string, isOwn bool) {
	if d == nil {
		return "", false
	}
	for _, t := range deadTexts {
		if name == t.annotation || name == t.property {
			return t.of(d), true
		}
	}
	return "", false
}

// replaces reports whether the note takes the place of a producer's annotation or property.
func (d *Dead) replaces(name []byte) bool {
	_, isOwn := d.Text(string(name))
	return isOwn
}

func (d *Dead) appendAnnotations(annotations codec.Builder) codec.Builder {
	for _, t := range deadTexts {
		if text := t.of(d); text != "" {
			annotations = annotations.Symbol(t.annotation).String(text)
		}
	}
	return annotations.
		Symbol(DeadReason).Int(int32(d.Reason)).
		Symbol(DeadQueue).String(d.Queue).
		Symbol(DeadQueueManager).String(d.QueueManager).
		Symbol(DeadTime).Time(d.Time)
}

func (d *Dead) appendProperties(properties codec.Builder) codec.Builder {
	for _, t := range deadTexts {
		if text := t.of(d); text != "" {
			properties = properties.String(t.property).String(text)
		}
	}
	return properties
}
