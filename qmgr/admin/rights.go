package admin

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// caller is whoever gave a command.
type caller interface {
	User() string
	Address() string
	Allow(qmgr.Right, qmgr.ObjectType, string) error
	AllowAdmin() error
	Author() qmgr.Author
}

// owner is the caller for start-up files, and within the queue manager's own process.
type owner struct{ file string }

func (o owner) Author() qmgr.Author {
	return qmgr.Author{Party: access.Party{User: qmgr.Owner}, File: o.file}
}

func (owner) User() string                                    { return qmgr.Owner }
func (owner) Address() string                                 { return "" }
func (owner) Allow(qmgr.Right, qmgr.ObjectType, string) error { return nil }
func (owner) AllowAdmin() error                               { return nil }

// ExecuteAs is Execute with the rights of a connection's user. A refusal has the reason 2035.
func (a *Admin) ExecuteAs(ctx context.Context, c *qmgr.Connection, text string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	return a.execute(ctx, c, text, emit)
}

// A command whose verb or noun is missing from these tables is for admins alone. That includes those on
// AUTHREC, CHLAUTH and SECURITY, with which a user could raise its own rights.
var (
	verbRights = map[mqsc.Verb]qmgr.Right{
		mqsc.Define: auth.Create, mqsc.Alter: auth.Change, mqsc.Delete: auth.Delete, mqsc.Display: auth.Display,
		"CLEAR": auth.Clear, "START": auth.Control, "STOP": auth.Control, "PING": auth.Control,
		"SUSPEND": auth.Control, "RESUME": auth.Control, "REFRESH": auth.Control, "RESET": auth.ControlX, "RESOLVE": auth.ControlX,
		"DRAIN": auth.Control, "RELEASE": auth.ControlX,
	}
	nounTypes = map[mqsc.Noun]qmgr.ObjectType{
		"QUEUE": auth.Queue, "QLOCAL": auth.Queue, "QALIAS": auth.Queue, "QREMOTE": auth.Queue, "QMODEL": auth.Queue,
		"QCLUSTER": auth.Queue, "QSTATUS": auth.Queue, "CHANNEL": "CHANNEL", "CHSTATUS": "CHANNEL", "XMITSTAT": "CHANNEL", "ROUTE": auth.Queue,
		"LISTENER": "LISTENER", "LSSTATUS": "LISTENER", "NAMELIST": "NAMELIST", "PROCESS": "PROCESS", "SERVICE": "SERVICE", "TOPIC": auth.Topic,
		"QMGR": auth.Manager, "QMSTATUS": auth.Manager, "CLUSTER": auth.Manager, "CLUSQMGR": auth.Manager, "CONN": auth.Manager, "ADDRSET": auth.Manager,
		"TCLUSTER": auth.Topic, "TPSTATUS": auth.Topic, "SBSTATUS": auth.Manager, "PUBSUB": auth.Manager,
		"DRAINSTAT": auth.Queue, "DEADMSG": auth.Queue,
	}
)

// allow checks the right that a verb needs on one object of the command's noun.
func allow(who caller, verb mqsc.Verb, noun mqsc.Noun, name string) error {
	right, of := verbRights[verb], nounTypes[noun]
	switch {
	case noun == "EVENT": // it shows what is in the queue's messages
		return who.Allow(auth.Browse, auth.Queue, name)
	case right == "" || of == "":
		return who.AllowAdmin()
	case noun == "XMITSTAT" && name == "": // messages that are held for a consumer have no channel
		of = auth.Manager
	case of != auth.Manager:
		return who.Allow(right, of, name)
	case verb == mqsc.Define || verb == mqsc.Delete:
		right = auth.Change
	case verb == "PING":
		right = auth.Display
	}
	return who.Allow(right, of, "")
}

// authorize checks a command that changes something.
func authorize(who caller, c *mqsc.Command) error {
	err := allow(who, c.Verb, c.Noun, c.Name)
	if c.Verb == mqsc.Define && c.Flag("REPLACE") {
		err = cmp.Or(err, allow(who, mqsc.Alter, c.Noun, c.Name))
	}
	if like := c.Option("LIKE"); like != "" {
		err = cmp.Or(err, allow(who, mqsc.Display, c.Noun, like))
	}
	// Rights on a TOPIC reach all below its string, so whoever may choose that could give itself any.
	if c.Noun == "TOPIC" && (c.Gives("TOPICSTR") || c.Option("LIKE") != "") {
		err = cmp.Or(err, who.AllowAdmin())
	}
	// A client that is redirected takes its password along.
	if c.Verb == "DRAIN" && c.Option("CONNAME") != "" {
		err = cmp.Or(err, who.AllowAdmin())
	}
	// These attributes decide as which user a client connects, so whoever may set them could become an admin.
	if c.Gives("MCAUSER", "CHLAUTH", "CONNAUTH", "SSLPEER", "SSLCAUTH", "SCYEXIT", "PUTAUT") || c.Noun == "CHANNEL" && c.Option("LIKE") != "" {
		err = cmp.Or(err, who.AllowAdmin())
	}
	return err
}

// changeAs makes a change if the caller may, and logs who did.
func (a *Admin) changeAs(ctx context.Context, who caller, c *mqsc.Command) ([]string, error) {
	log := a.logFor(who, "command", c.Summary())
	if err := authorize(who, c); err != nil {
		log.Warn("command not authorized")
		return nil, err
	}
	notices, err := a.change(ctx, c)
	if err == nil && c.Verb != "PING" {
		log.Info("command ran")
	}
	return notices, err
}

// logFor returns a log whose records name a caller, and have some more attributes.
func (a *Admin) logFor(who caller, attributes ...any) *slog.Logger {
	log := a.log.With("user", who.User()).With(attributes...)
	if address := who.Address(); address != "" {
		return log.With("address", address)
	}
	return log
}
