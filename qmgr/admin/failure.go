package admin

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// failures gives the message for each reason. NAME stands for the object's name.
var failures = map[reason.Code]mqsc.Message{
	reason.NotAuthorized:    {ID: "AMQ8135E", Text: "Not authorized."},
	reason.NotEmpty:         {ID: "AMQ8143E", Text: "Siding queue not empty."},
	reason.ConnectionBroken: {ID: "AMQ8145E", Text: "Connection broken."},
	reason.NotAvailable:     {ID: "AMQ8146E", Text: "Siding queue manager not available."},
	reason.UnknownObject:    {ID: "AMQ8147E", Text: "Siding object NAME not found."},
	reason.InUse:            {ID: "AMQ8148E", Text: "Siding object in use."},
	reason.AlreadyExists:    {ID: "AMQ8150E", Text: "Siding object already exists."},
	reason.WrongType:        {ID: "AMQ8151E", Text: "Siding object has different type."},
	reason.UnknownChannel:   {ID: "AMQ8227E", Text: "Channel NAME not found."},
	reason.NoStatus:         {ID: "AMQ8420I", Text: "Channel Status not found."},
	reason.BadValue:         {ID: "AMQ8425E", Text: "Attribute value error."},
	reason.ListenerActive:   {ID: "AMQ8730W", Text: "Listener already active."},
	reason.ListenerInactive: {ID: "AMQ8731W", Text: "Listener not active."},
	reason.UnknownProfile:   {ID: "AMQ8459I", Text: "Not found."},
	reason.RuleExists:       {ID: "AMQ8883E", Text: "Channel authentication record already exists."},
	reason.RuleNotFound:     {ID: "AMQ8884E", Text: "Channel authentication record not found."},
	reason.ChannelActive:    {ID: "AMQ9514E", Text: "Channel 'NAME' is in use."},
	reason.ChannelInactive:  {ID: "AMQ9533W", Text: "Channel 'NAME' is not currently active."},
}

var otherFailure = mqsc.Message{ID: "AMQ8101E", Text: "The command could not be carried out."}

// refuse returns a failure whose detail, if it has one, says what to do.
func refuse(code reason.Code, detail string, args ...any) error {
	return &reason.Error{Code: code, Text: fmt.Sprintf(detail, args...)}
}

// missingObject is the failure of an option, such as LIKE, that names an object which does not exist.
type missingObject struct {
	name   string
	option mqsc.Attr
}

func (m missingObject) Error() string { return string(m.option) + " must name an object that exists" }
func (m missingObject) Unwrap() error { return &reason.Error{Code: reason.UnknownObject} }

// report turns a failure into its numbered message, followed by the cause in words.
func report(command *mqsc.Command, err error, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	code := cmp.Or(reason.Of(err), reason.Failed)
	message, ok := failures[code]
	// The usual message for this code says that this queue manager is not available. For a ping it is the peer that is not.
	if !ok || code == reason.NotAvailable && command.Action() == "PING CHANNEL" {
		message = otherFailure
	}
	name := command.Name
	if other, ok := err.(missingObject); ok {
		name = other.name
	} else if code == reason.UnknownObject && (name == "" || command.Noun == "CLUSTER") {
		// What is not found is the member or the cluster that an option names.
		name = cmp.Or(command.Option("QMNAME"), command.Option("QMID"), command.Option("CLUSTER"), name)
	}
	message.Text = strings.Replace(message.Text, "NAME", name, 1)
	if cause := err.Error(); cause != "" {
		message.Detail = []string{cause}
	}
	return mqsc.Outcome{Reason: int(code)}, emit(message)
}
