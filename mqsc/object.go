package mqsc

import (
	"maps"
	"strconv"
)

// Kind is a type of object, or of a record that DISPLAY shows.
type Kind string

// The kinds that are defined and stored.
const (
	KindQMgr     Kind = "QMGR"
	KindQLocal   Kind = "QLOCAL"
	KindQAlias   Kind = "QALIAS"
	KindQRemote  Kind = "QREMOTE"
	KindQModel   Kind = "QMODEL"
	KindSdr      Kind = "SDR"
	KindSvr      Kind = "SVR"
	KindRcvr     Kind = "RCVR"
	KindRqstr    Kind = "RQSTR"
	KindClusSdr  Kind = "CLUSSDR"
	KindClusRcvr Kind = "CLUSRCVR"
	KindAMQP     Kind = "AMQP"
	KindSvrConn  Kind = "SVRCONN"
	KindClntConn Kind = "CLNTCONN"
	KindMQTT     Kind = "MQTT"
	KindListener Kind = "LISTENER"
	KindNamelist Kind = "NAMELIST"
	KindAddrSet  Kind = "ADDRSET"
)

// The kinds that report live state. They belong to no family.
const (
	KindQCluster Kind = "QCLUSTER"
	KindQStatus  Kind = "QSTATUS"
	KindChStatus Kind = "CHSTATUS"
	KindClusQMgr Kind = "CLUSQMGR"
	KindLsStatus Kind = "LSSTATUS"
	KindQMStatus Kind = "QMSTATUS"
)

// Family is a namespace: two objects of one family cannot share a name.
type Family string

// The families.
const (
	FamilyQMgr     Family = "QMGR"
	FamilyQueue    Family = "QUEUE"
	FamilyChannel  Family = "CHANNEL"
	FamilyClntConn Family = "CLNTCONN"
	FamilyNamelist Family = "NAMELIST"
	FamilyListener Family = "LISTENER"
	FamilyAddrSet  Family = "ADDRSET"
)

// Family returns the namespace of objects of this kind.
func (k Kind) Family() Family { return schemas[k].family }

// Template names the system object that gives new objects of this kind their defaults.
func (k Kind) Template() string { return schemas[k].template }

// Attr is the keyword of an attribute, such as MAXDEPTH.
type Attr string

// The values of a flag such as SHARE and NOSHARE, which is stored under its positive word.
const (
	yes = "YES"
	no  = "NO"
)

// Object is a definition, or one record of live state. The queue manager's own
// definition has no name.
type Object struct {
	Kind Kind
	Name string
	// Values holds what was set, in canonical form. Blank is "".
	Values map[Attr]string `json:",omitempty"`
}

// Text returns an attribute's value, or else its default.
func (o Object) Text(attr Attr) string {
	if value, ok := o.Values[attr]; ok {
		return value
	}
	if row := schemas[o.Kind].byName[attr]; row != nil {
		return row.initial
	}
	return ""
}

// Int returns a numeric attribute. A word in place of a number, such as AUTO, is 0.
func (o Object) Int(attr Attr) int {
	n, _ := strconv.Atoi(o.Text(attr))
	return n
}

// With returns a copy of the object that also holds the given values.
func (o Object) With(values map[Attr]string) Object {
	merged := make(map[Attr]string, len(o.Values)+len(values))
	maps.Copy(merged, o.Values)
	maps.Copy(merged, values)
	o.Values = merged
	return o
}

// IsTemplate reports whether the object only supplies defaults, as SYSTEM.DEF.CLUSRCVR does.
func (o Object) IsTemplate() bool { return o.Name != "" && o.Name == o.Kind.Template() }
