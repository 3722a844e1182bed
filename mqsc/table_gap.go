package mqsc

import (
	"slices"
	"strings"
)

// alreadyMet lists the values of kept attributes and options that ask for what
// Siding does anyway. They draw no notice; every other value but the default does.
var alreadyMet = map[Attr][]string{
	"ACCTQ": {"OFF", none}, "STATQ": {"OFF", none}, "STATCHL": {"OFF", none}, "STATACLS": {"OFF"}, "OTELTRAC": {"OFF", none},
	"ACTIVREC": {"DISABLED"}, "ROUTEREC": {"DISABLED"}, "STRSTPEV": {"DISABLED"}, "REVDNS": {"DISABLED"},
	"IMGINTVL": {"OFF"}, "IMGRCOVO": {no}, "IMGRCOVQ": {no},
	"MONQ": monitored, "MONCHL": monitored, "MONACLS": monitored,
	"PROPCTL": {"ALL"}, "CHCKLOCL": {none}, "MCATYPE": {"THREAD"},
	"DEFPRESP": {"SYNC"}, "MCAST": {"DISABLED"}, "PSPROP": {none}, "DESTCORL": {strings.Repeat("0", 48)}, "PUBACCT": {strings.Repeat("0", 64)},
	"SCOPE": {"LOCAL"}, "AUTHREC": {no}, "QUEUES": {yes},
}

var monitored = []string{"LOW", "MEDIUM", "HIGH"}

// exception is a case in which an attribute that otherwise acts does not do what it says.
type exception struct {
	on    []Kind
	attrs []Attr
	// when picks the objects, given the value, which is never the default.
	when func(o Object, value string) bool
	// dependsOn is the other attribute that when reads, if there is one.
	dependsOn Attr
	effect    effect
	why       string
}

// effect says what comes of a setting that Siding does not carry out.
type effect string

const (
	noEffect   effect = "is kept but has no effect"
	partEffect effect = "is only partly followed"
	closesAll  effect = "cannot be enforced, so this channel admits nobody"
)

func attrs(list string) (names []Attr) {
	for name := range strings.FieldsSeq(list) {
		names = append(names, Attr(name))
	}
	return names
}

func valueIs(values ...string) func(Object, string) bool {
	return func(_ Object, value string) bool { return slices.Contains(values, value) }
}

func while(attr Attr, values ...string) func(Object, string) bool {
	return func(o Object, _ string) bool { return slices.Contains(values, o.Text(attr)) }
}

var exceptions = []exception{
	{manager, attrs("MAXUMSGS"), func(o Object, _ string) bool { return o.Int("MAXUMSGS") > 1_000_000 }, "", partEffect, "A unit of work never holds more than 1,000,000 messages"},
	{storing, attrs("TRIGGER TRIGDATA"), while("USAGE", "NORMAL"), "USAGE", noEffect, "Siding triggers only the channel of a transmission queue"},
	{storing, attrs("TRIGTYPE"), valueIs("EVERY", "DEPTH"), "", partEffect, "Siding triggers only the channel of a transmission queue, and at the first message"},
	{storing, attrs("QDEPTHHI QDEPTHLO"), func(o Object, _ string) bool { return o.Int("QDEPTHHI") < o.Int("QDEPTHLO") }, "", partEffect, "QDEPTHLO counts as no more than QDEPTHHI"},
	{local, attrs("CLCHNAME"), while("USAGE", "NORMAL"), "USAGE", noEffect, "Only a queue with USAGE(XMITQ) serves a channel"},
	{storing, attrs("ADDRESS BOQNAME BOTHRESH CAPEXPRY CLWLMODE CLWLPRTY CLWLRANK CLWLUSEQ DEFBIND DEFPRTY FILTER MSGDLVSQ REDISTDL ROUTING STREAMQ"), while("USAGE", "XMITQ"), "USAGE", noEffect,
		"The messages on a transmission queue leave by priority, and follow the settings of their destination"},
	{local, attrs("NOLOCAL"), while("ROUTING", "ANYCAST"), "ROUTING", noEffect, "Only a queue with ROUTING(MULTICAST) leaves out a client's messages"},
	{local, attrs("SUBUSER"), func(o Object, _ string) bool {
		return !strings.HasPrefix(o.Name, "SUB.D.") && !strings.ContainsAny(o.Text("ADDRESS"), "#*+")
	}, "", noEffect, "It guards only the queue of a durable or a wildcard subscription; use SET AUTHREC for any other"},
	{subscription, attrs("DEST DESTQMGR"), while("DESTCLAS", "MANAGED"), "DESTCLAS", noEffect, "A managed subscription has a queue of its own, which DISPLAY SBSTATUS names"},

	{sender, attrs("HBINT LONGRTY LONGTMR SHORTRTY SHORTTMR"), func(Object, string) bool { return true }, "", partEffect,
		"It applies until the repository has answered; from then on only the value on its CLUSRCVR counts"},
	{amqp, attrs("SSLPEER"), while("SSLCIPH", ""), "SSLCIPH", closesAll, "A client can give a certificate only if SSLCIPH turns TLS on"},
	{amqp, attrs("SSLCIPH"), func(_ Object, cipher string) bool { return cipher != "ANY" && !strings.HasPrefix(cipher, "ANY_TLS1") }, "", partEffect,
		"It turns TLS on, and a cipher of TLS 1.3 demands that version, but Siding chooses the cipher"},
	{listener, attrs("CONTROL"), func(o Object, _ string) bool { return o.IsTemplate() }, "", partEffect,
		"New listeners take the value, but the default listener itself never starts with the queue manager; define another"},

	{ownUsers, attrs("CHCKCLNT"), valueIs(none), "", partEffect, "A password that a client gives is still checked, as with OPTIONAL"},
	{rules, attrs("MCAUSER"), while("USERSRC", "CHANNEL", "NOACCESS"), "USERSRC", noEffect, "Only USERSRC(MAP) gives a user"},
	{rules, attrs("WARN"), func(o Object, _ string) bool { return !blocksList(o.Text("TYPE")) && o.Text("USERSRC") != "NOACCESS" }, "USERSRC", noEffect,
		"Only a rule that blocks can warn instead, so this one is in force"},
	{rules, attrs("CHCKCLNT"), func(o Object, _ string) bool { return o.Text("TYPE") == "QMGRMAP" || o.Text("USERSRC") == "NOACCESS" }, "USERSRC", noEffect,
		"Only a client that a rule admits gives a password"},
}

// protections are the settings that an operator would rely on to keep messages safe or
// strangers out, with the harm if Siding does not carry them out. No values means any that draws a notice.
var protections = []struct {
	attrs  []Attr
	values []string
	harm   Harm
}{
	{attrs("SCYEXIT PUTAUT SSLPEER"), nil, Closed},
	{attrs("SSLCRLNL SSLFIPS SUITEB SPLPROT"), nil, Exposed},
	{attrs("CERTVPOL"), []string{"RFC5280"}, Weakened},
	{attrs("CHCKLOCL USECLTID MSGEXIT SENDEXIT RCVEXIT NPMCLASS NPMSPEED MAXFSIZE MAXPROPL"), nil, Weakened},
}

var (
	// uncheckedRights guard operations that Siding does not have.
	uncheckedRights = strings.Fields("ALTUSR INQ PASSALL PASSID SET SETALL SETID RESUME SYSTEM")
	// adminOnlyTypes are the objects whose commands no grant opens to a user.
	adminOnlyTypes = []string{"AUTHINFO", "CLNTCONN", "COMMINFO"}
)

// optionExceptions are the cases in which a parameter that otherwise acts does not do what it says.
var optionExceptions = []struct {
	action string
	attrs  []Attr
	when   func(c *Command, value string) bool
	why    string
}{
	{"DISPLAY CHLAUTH", attrs("ADDRESS CLNTUSER QMNAME SSLPEER SSLCERTI"),
		func(c *Command, _ string) bool { return c.Option("MATCH") != "RUNCHECK" }, "It goes with MATCH(RUNCHECK)"},
	{"REFRESH QMGR", attrs("TYPE"), func(_ *Command, what string) bool { return what == "PROXYSUB" }, "Members keep each other's subscriptions current by themselves"},
	{"DISPLAY AUTHREC", attrs("MATCH"),
		func(_ *Command, match string) bool { return match == "MEMBERSHIP" }, "The records of a user's groups are shown only for GROUP"},
	{"SET CHLAUTH", attrs("ADDRESS ADDRLIST CLNTUSER QMNAME SSLPEER SSLCERTI USERLIST"),
		func(c *Command, _ string) bool { return c.Option("ACTION") == "REMOVEALL" }, "REMOVEALL removes all the profile's rules of that TYPE"},
	{"SET AUTHREC", attrs("AUTHADD"), func(c *Command, rights string) bool {
		checked := func(right string) bool { return !slices.Contains(uncheckedRights, right) }
		return !slices.ContainsFunc(splitList(rights, ","), checked)
	}, "Siding has no operation that needs such a right"},
	{"SET AUTHREC", attrs("AUTHADD"), func(c *Command, rights string) bool {
		profile := c.Option("PROFILE")
		return rights != none && slices.Contains(adminOnlyTypes, c.Option("OBJTYPE")) && !isClassProfile(profile) && !strings.HasPrefix(profile, "SYSTEM.")
	}, "Commands on objects of that OBJTYPE take no such grant"},
}
