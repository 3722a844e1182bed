// Package reason is the one catalogue of numbered errors. The numbers and names
// are IBM MQ's, so that scripts and people who know them can go on using them.
package reason

import (
	"errors"
	"fmt"
	"slices"
)

// Code is a reason code. Zero means no fault.
type Code int

// Why a put, get or command was refused.
const (
	Expired             Code = 258
	TooManyHops         Code = 282
	AliasBaseType       Code = 2001
	UnitRolledBack      Code = 2003
	ConnectionBroken    Code = 2009
	UnitTooLarge        Code = 2024
	WrongQueueType      Code = 2045
	QueueDeleted        Code = 2052
	UnknownAliasBase    Code = 2082
	TransmitType        Code = 2091
	TransmitUsage       Code = 2092
	UnknownTransmit     Code = 2196
	GetInhibited        Code = 2016
	TooBigForQueue      Code = 2030
	TooBigForManager    Code = 2031
	NotAuthorized       Code = 2035
	InUse               Code = 2042
	PutInhibited        Code = 2051
	QueueFull           Code = 2053
	NotEmpty            Code = 2055
	NoSpace             Code = 2056
	NotAvailable        Code = 2059
	ResourceProblem     Code = 2102
	UnknownObject       Code = 2085
	UnknownManager      Code = 2087
	TooBigForChannel    Code = 2218
	ClusterPutInhibited Code = 2268
	BackedOut           Code = 2362
	BadSelector         Code = 2459
	BadTopicString      Code = 2425
	NotDurable          Code = 2436
	PublicationFailed   Code = 2502
	SubscribeInhibited  Code = 2503
	Failed              Code = 3008
	NoStatus            Code = 3065
	ListenerActive      Code = 3249
	ListenerInactive    Code = 3268
	UnknownProfile      Code = 3200
	RuleNotFound        Code = 3338
	RuleExists          Code = 3337
	AlreadyExists       Code = 4001
	WrongType           Code = 4002
	BadValue            Code = 4005
	ChannelActive       Code = 4031
	UnknownChannel      Code = 4032
	ChannelInactive     Code = 4064
	NotReplicated       Code = 4098
)

var catalogue = map[Code]struct{ name, text string }{
	Expired:             {"EXPIRATION", "message has expired"},
	BadSelector:         {"SELECTOR_SYNTAX_ERROR", "the selector is not valid"},
	TooManyHops:         {"MAX_ACTIVITIES", "message has passed too many aliases"},
	AliasBaseType:       {"ALIAS_BASE_Q_TYPE_ERROR", "the alias has a target of the wrong type"},
	UnitRolledBack:      {"BACKED_OUT", "it repeats an earlier put"},
	ConnectionBroken:    {"CONNECTION_BROKEN", "the outcome is not known"},
	UnitTooLarge:        {"SYNCPOINT_LIMIT_REACHED", "the unit of work is too large"},
	WrongQueueType:      {"OPTION_NOT_VALID_FOR_TYPE", "the queue is of the wrong type"},
	QueueDeleted:        {"Q_DELETED", "queue has been deleted"},
	UnknownAliasBase:    {"UNKNOWN_ALIAS_BASE_Q", "the alias has no target"},
	TransmitType:        {"XMIT_Q_TYPE_ERROR", "the transmission queue is not a local queue"},
	TransmitUsage:       {"XMIT_Q_USAGE_ERROR", "not a transmission queue"},
	UnknownTransmit:     {"UNKNOWN_XMIT_Q", "no such transmission queue"},
	GetInhibited:        {"GET_INHIBITED", "gets are disabled"},
	TooBigForQueue:      {"MSG_TOO_BIG_FOR_Q", "message is too big for the queue"},
	TooBigForManager:    {"MSG_TOO_BIG_FOR_Q_MGR", "message is too big for the queue manager"},
	NotAuthorized:       {"NOT_AUTHORIZED", "not authorized"},
	InUse:               {"OBJECT_IN_USE", "object is in use"},
	PutInhibited:        {"PUT_INHIBITED", "puts are disabled"},
	QueueFull:           {"Q_FULL", "queue is full"},
	NotEmpty:            {"Q_NOT_EMPTY", "queue is not empty"},
	NoSpace:             {"Q_SPACE_NOT_AVAILABLE", "disk space is low"},
	NotAvailable:        {"Q_MGR_NOT_AVAILABLE", "queue manager is not available"},
	ResourceProblem:     {"RESOURCE_PROBLEM", "a limit was reached"},
	UnknownObject:       {"UNKNOWN_OBJECT_NAME", "no such object"},
	UnknownManager:      {"UNKNOWN_REMOTE_Q_MGR", "no such queue manager"},
	TooBigForChannel:    {"MSG_TOO_BIG_FOR_CHANNEL", "message is too big for the channel"},
	ClusterPutInhibited: {"CLUSTER_PUT_INHIBITED", "puts are disabled on every instance"},
	BackedOut:           {"BACKOUT_THRESHOLD_REACHED", "delivery failed too often"},
	BadTopicString:      {"TOPIC_STRING_ERROR", "the topic string is not valid"},
	NotDurable:          {"DURABILITY_NOT_ALLOWED", "durable subscriptions are disabled"},
	PublicationFailed:   {"PUBLICATION_FAILURE", "a subscription cannot take its copy"},
	SubscribeInhibited:  {"SUB_INHIBITED", "subscriptions are disabled"},
	Failed:              {"COMMAND_FAILED", "it failed"},
	NoStatus:            {"CHL_STATUS_NOT_FOUND", "channel has no status"},
	ListenerActive:      {"LISTENER_RUNNING", "listener is running"},
	ListenerInactive:    {"LISTENER_STOPPED", "listener is not running"},
	UnknownProfile:      {"NONE_FOUND", "no such record of rights"},
	RuleExists:          {"CHLAUTH_ALREADY_EXISTS", "the rule exists"},
	RuleNotFound:        {"CHLAUTH_NOT_FOUND", "no such rule"},
	AlreadyExists:       {"OBJECT_ALREADY_EXISTS", "object exists"},
	WrongType:           {"OBJECT_WRONG_TYPE", "object is of another type"},
	BadValue:            {"ATTR_VALUE_ERROR", "value is not allowed"},
	ChannelActive:       {"CHANNEL_IN_USE", "channel is in use"},
	UnknownChannel:      {"CHANNEL_NOT_FOUND", "no such channel"},
	ChannelInactive:     {"CHANNEL_NOT_ACTIVE", "channel is not active"},
	NotReplicated:       {"NHA_NOT_AVAILABLE", "the queue manager is not replicated"},
}

// Name returns the code's symbolic name, such as Q_FULL.
func (c Code) Name() string {
	if entry, ok := catalogue[c]; ok {
		return entry.name
	}
	return fmt.Sprintf("REASON_%d", int(c))
}

// Names returns every code's symbolic name, sorted.
func Names() (names []string) {
	for _, entry := range catalogue {
		names = append(names, entry.name)
	}
	slices.Sort(names)
	return names
}

// Error is a refusal: a code, and a sentence that holds it.
type Error struct {
	Code Code
	Text string
}

func (e *Error) Error() string { return e.Text }

// Refuse builds the sentence "ACTION refused: CAUSE (CODE), DETAIL".
func (c Code) Refuse(action, detail string, args ...any) *Error {
	return &Error{Code: c, Text: fmt.Sprintf("%s refused: %s (%d), %s", action, catalogue[c].text, int(c), fmt.Sprintf(detail, args...))}
}

// InDoubt is what a client is told of a commit that failed. It is no refusal, since the commit may have reached the disk.
func InDoubt(commitErr error) *Error {
	return &Error{Code: ConnectionBroken, Text: fmt.Sprintf(
		"a commit failed, and it is not known whether it took effect (%d); look for its work before sending it again: %v", int(ConnectionBroken), commitErr)}
}

// Of returns the code of a refusal, or zero for any other error.
func Of(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return 0
}
