package event

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/access"
)

// objectType is what amqsevt calls a family's objects, and the keys of their names and descriptions.
type objectType struct{ name, nameKey, descriptionKey string }

var objectTypes = map[mqsc.Family]objectType{
	mqsc.FamilyQMgr:           {"Queue Mgr", "queueMgrName", "queueMgrDesc"},
	mqsc.FamilyQueue:          {"Queue", "queueName", "queueDesc"},
	mqsc.FamilyChannel:        {"Channel", "channelName", "desc"},
	mqsc.FamilyClntConn:       {"Channel", "channelName", "desc"},
	mqsc.FamilyNamelist:       {"Namelist", "namelistName", "namelistDesc"},
	mqsc.FamilyListener:       {"Listener", "listenerName", "listenerDesc"},
	mqsc.FamilyAuthInfo:       {"Auth Info", "authInfoName", "authInfoDesc"},
	mqsc.FamilyChlAuth:        {"Chlauth", "channelName", "chlauthDesc"},
	mqsc.FamilyAuthRec:        {"Auth Rec", "authProfileName", ""},
	mqsc.KindTopic.Family():   {"Topic", "topicName", "topicDesc"},
	mqsc.KindSub.Family():     {"Sub", "subName", ""},
	mqsc.KindProcess.Family(): {"Process", "processName", "processDesc"},
	mqsc.KindService.Family(): {"Service", "serviceName", "serviceDesc"},
}

func typeOf(family mqsc.Family) objectType {
	return cmp.Or(objectTypes[family], objectType{name: capitalized(string(family)), nameKey: "objectName"})
}

func capitalized(word string) string {
	if word == "" {
		return ""
	}
	return word[:1] + strings.ToLower(word[1:])
}

var queueTypes = map[mqsc.Kind]string{mqsc.KindQLocal: "Local", mqsc.KindQAlias: "Alias", mqsc.KindQRemote: "Remote", mqsc.KindQModel: "Model"}

// amqsevtKeys has the attributes that are also given under amqsevt's names. Their values are numbers or names, which it prints as MQSC does.
var amqsevtKeys = map[mqsc.Attr]string{
	"MAXDEPTH": "maxQueueDepth", "MAXMSGL": "maxMsgLength", "BOTHRESH": "backoutThreshold", "DEFPRTY": "defPriority",
	"QDEPTHHI": "queueDepthHighLimit", "QDEPTHLO": "queueDepthLowLimit", "CLUSTER": "clusterName", "CLUSNL": "clusterNamelist",
	"TARGET": "baseObjectName", "RNAME": "remoteQueueName", "RQMNAME": "remoteQueueMgrName", "XMITQ": "xmitQueueName",
	"CONNAME": "connectionName", "MCAUSER": "mcaUserId", "DEADQ": "deadLetterQueueName", "TOPICSTR": "topicString",
	"ALTDATE": "alterationDate", "ALTTIME": "alterationTime",
}

// subject is what a configuration event is about.
type subject struct {
	objectType
	kind mqsc.Kind
	name string
	// attributes is called only for an event that is put.
	attributes func() []mqsc.Field
}

func (e *Events) describe(o mqsc.Object) subject {
	switch o.Kind {
	case mqsc.KindQMgr:
		o.Name = e.config.Name
	case mqsc.KindChlAuth, mqsc.KindAuthRec:
		o.Name = o.Profile()
	}
	return subject{typeOf(o.Kind.Family()), o.Kind, o.Name, o.Fields}
}

func describeUser(u access.User) subject {
	word := map[bool]string{true: "YES", false: "NO"}
	return subject{objectType{name: "User", nameKey: "userIdentifier"}, "USER", u.Name, func() []mqsc.Field {
		return []mqsc.Field{{Name: "USER", Value: u.Name}, {Name: "ADMIN", Value: word[u.Admin]}, {Name: "PASSWORD", Value: word[u.HasPassword]}, groupsOf(u)}
	}}
}

func groupsOf(u access.User) mqsc.Field {
	return mqsc.Field{Name: "GROUPS", Value: strings.Join(u.Groups, ",")}
}

// addTo adds the subject's type, name and attributes to an event's data.
func (s subject) addTo(data fields) fields {
	attributes := fields{}
	for _, f := range s.attributes() {
		value := valueOf(f)
		attributes[string(f.Name)] = value
		if key := amqsevtKeys[f.Name]; key != "" {
			data[key] = value
		} else if f.Name == "DESCR" && s.descriptionKey != "" {
			data[s.descriptionKey] = value
		}
	}
	return data.text("objectType", s.objectType.name).text(s.nameKey, s.name).text("queueType", queueTypes[s.kind]).object("attributes", attributes)
}

func valueOf(f mqsc.Field) json.RawMessage {
	if n, err := strconv.ParseInt(f.Value, 10, 64); err == nil && f.Type == mqsc.FieldNumber {
		return strconv.AppendInt(nil, n, 10)
	}
	return encode(f.Value)
}
