package amqp

import (
	"errors"
	"fmt"
	"strings"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// condition is the symbol by which a client tells one AMQP error from another.
type condition string

const (
	internalError       condition = "amqp:internal-error"
	notFound            condition = "amqp:not-found"
	unauthorized        condition = "amqp:unauthorized-access"
	decodeError         condition = "amqp:decode-error"
	resourceLimit       condition = "amqp:resource-limit-exceeded"
	notAllowed          condition = "amqp:not-allowed"
	invalidField        condition = "amqp:invalid-field"
	notImplemented      condition = "amqp:not-implemented"
	resourceLocked      condition = "amqp:resource-locked"
	resourceDeleted     condition = "amqp:resource-deleted"
	preconditionFailed  condition = "amqp:precondition-failed"
	illegalState        condition = "amqp:illegal-state"
	frameTooSmall       condition = "amqp:frame-size-too-small"
	unknownTransaction  condition = "amqp:transaction:unknown-id"
	rolledBack          condition = "amqp:transaction:rollback"
	connectionForced    condition = "amqp:connection:forced"
	connectionRedirect  condition = "amqp:connection:redirect"
	framingError        condition = "amqp:connection:framing-error"
	handleInUse         condition = "amqp:session:handle-in-use"
	unattachedHandle    condition = "amqp:session:unattached-handle"
	transferLimit       condition = "amqp:link:transfer-limit-exceeded"
	messageSizeExceeded condition = "amqp:link:message-size-exceeded"
)

// failure is an error that can be sent to the client.
type failure struct {
	condition   condition
	description string
	reason      qmgr.Reason // 0 if there is none
	field       string      // the invalid field, where a client acts on which
	info        codec.Value // in place of what those two give
}

func failf(c condition, format string, args ...any) *failure {
	return &failure{condition: c, description: fmt.Sprintf(format, args...)}
}

func (f *failure) Error() string { return f.description + " (" + string(f.condition) + ")" }

// failureOf turns an error of the queue manager's into one for the client.
func failureOf(err error) *failure {
	if already, ok := errors.AsType[*failure](err); ok {
		return already
	}
	if errors.Is(err, replica.ErrDeposed) {
		return &failure{condition: connectionForced, description: err.Error(), reason: reason.NotAvailable}
	}
	refusal, ok := errors.AsType[*qmgr.Refusal](err)
	if !ok {
		return &failure{condition: internalError, description: err.Error()}
	}
	return &failure{condition: conditionOf(refusal.Code), description: err.Error(), reason: refusal.Code}
}

func conditionOf(code qmgr.Reason) condition {
	switch code {
	case reason.UnknownObject, reason.UnknownManager, reason.UnknownAliasBase:
		return notFound
	case reason.QueueFull, reason.NoSpace, reason.ResourceProblem, reason.UnitTooLarge:
		return resourceLimit
	case reason.TooBigForQueue, reason.TooBigForManager, reason.TooBigForChannel:
		return messageSizeExceeded
	case reason.NotAuthorized:
		return unauthorized
	case reason.BadSelector:
		return invalidField
	case reason.QueueDeleted:
		return resourceDeleted
	case reason.InUse:
		return resourceLocked
	case reason.NotAvailable:
		return internalError
	default:
		return notAllowed
	}
}

// encode returns the AMQP error, cut to fit a frame of that size. A nil failure is null.
func (f *failure) encode(frameBytes int) codec.Value {
	if f == nil {
		return nil
	}
	const aroundDescription = 224
	description := f.description[:min(len(f.description), max(0, frameBytes-aroundDescription-len(f.info)))]
	fields := codec.Composite(nil, codec.Error).Symbol(string(f.condition)).String(strings.ToValidUTF8(description, ""))
	if f.info != nil {
		fields = fields.Value(f.info)
	} else if f.reason != 0 {
		fields = fields.Value(codec.Map(nil).Symbol(ReasonInfo).Int(int32(f.reason)).Done())
	} else if f.field != "" {
		fields = fields.Value(codec.Map(nil).Symbol("invalid-field").Symbol(f.field).Done())
	}
	return fields.Done()
}

// malformed reports a mistake met while reading the fields of a performative, if there was one.
func malformed(what string, fields *codec.Fields) error {
	if err := fields.Err(); err != nil {
		return failf(decodeError, "malformed %s: %v", what, err)
	}
	return nil
}
