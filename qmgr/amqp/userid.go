package amqp

import (
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// userIDCheck is a channel's CHCKUSER. Any other value than these checks nothing.
type userIDCheck string

const (
	userIDOptional userIDCheck = "OPTIONAL"
	userIDRequired userIDCheck = "REQUIRED"
)

// checkUserID refuses a message whose user-id is not the connection's user, if the channel asks for that.
func (l *producerLink) checkUserID(m *message.Message) *failure {
	c := l.session.conn
	if c.userIDs != userIDOptional && c.userIDs != userIDRequired {
		return nil
	}
	field := m.Field(message.UserID)
	claimed, isBinary := field.Binary()
	absent := field.IsNull() || isBinary && len(claimed) == 0
	if string(claimed) == c.client.User() || absent && c.userIDs == userIDOptional {
		return nil
	}
	address := l.address
	if to, ok := m.Field(message.To).Text(); ok && l.producer == nil {
		address = fmt.Sprintf("%.300q", to)
	}
	return failureOf(c.client.Refused(access.Putting, address, reason.NotAuthorized.Refuse("put to "+address,
		"its user-id is %.80q, and channel %s has CHCKUSER(%s); give %q, as binary, which Qpid JMS does with jms.populateJMSXUserID=true",
		claimed, c.login.Channel, c.userIDs, c.client.User())))
}
