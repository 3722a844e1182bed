package mqsc

import "slices"

// Verb is the first word of a command, spelt in full.
type Verb string

// The verbs that apply to every kind of object.
const (
	Define  Verb = "DEFINE"
	Alter   Verb = "ALTER"
	Delete  Verb = "DELETE"
	Display Verb = "DISPLAY"
)

// Set is the verb that changes records, which have no DEFINE or ALTER.
const Set Verb = "SET"

// Noun is the second word of a command, spelt in full.
type Noun string

var (
	verbSynonyms = map[string]string{
		"ALT": "ALTER", "DEF": "DEFINE", "DIS": "DISPLAY", "STA": "START", "REF": "REFRESH", "RES": "RESOLVE",
	}
	nounSynonyms = map[string]string{
		"QL": "QLOCAL", "QA": "QALIAS", "QR": "QREMOTE", "QM": "QMODEL", "NL": "NAMELIST", "PRO": "PROCESS", "SEC": "SECURITY", "CHI": "CHINIT", "CS": "CMDSERV",
		"Q": "QUEUE", "QC": "QCLUSTER", "QS": "QSTATUS", "CHL": "CHANNEL", "CHS": "CHSTATUS", "LSTR": "LISTENER",
	}
)

// naming says what follows the noun in parentheses.
type naming int

const (
	unnamed naming = iota
	exact
	exactOrAll // a name, or * alone
	generic    // a name that may end in *
)

// form is one command: a verb with a noun.
type form struct {
	verb   Verb
	noun   Noun
	naming naming
	// kinds are the objects that the command is about. The first gives the type of its name, unless nameType does.
	kinds    []Kind
	nameType valueType
	// defaultName stands in for a name that may be left out.
	defaultName string
	options     []attribute
	// selectors are the attributes that DISPLAY also takes with a value, to choose records.
	selectors []Attr
	// groups are the words with which DISPLAY asks for several attributes.
	groups map[Attr]attributeGroup
	// aliases are other spellings of keywords.
	aliases map[Attr]Attr
	// needs holds sets of options. Exactly one of each set must be given.
	needs [][]Attr
	// inert says why the command, although it is accepted, does nothing.
	inert string
	done  Message
	help  string
}

func option(keyword Attr, typ valueType, initial, help string) attribute {
	return attribute{name: keyword, typ: typ, initial: initial, help: help}
}

// keptOption is one that is accepted and has no effect. Giving it draws a notice, which ends in its help.
func keptOption(keyword Attr, typ valueType, initial, help string) attribute {
	return attribute{name: keyword, typ: typ, initial: initial, use: kept, help: help}
}

// bare is the type of an option that has no opposite.
var bare = valueType{shape: shapeFlag, words: []string{yes}}

var (
	ignoreState = option("IGNSTATE", yesNo, no, "YES succeeds when there is nothing to do")
	force       = option("FORCE", bare, no, "Make the change although the object is in use")
	dropGrants  = keptOption("AUTHREC", yesNo, yes, "Records of rights always stay until DELETE AUTHREC")
	monitor     = option("MONITOR", bare, no, "The same as ALL")
	inCluster   = option("CLUSTER", clusterName, "", "The cluster")
	inClusters  = option("CLUSNL", namelistName, "", "A namelist of clusters")

	queueShown   = say("AMQ8409I", "Display Queue details.")
	queueSelects = []Attr{"CLUSTER", "CLUSNL", "TYPE", "TARGTYPE"}
	oldTarget    = map[Attr]Attr{"TARGQ": "TARGET"}
)

var formTable = completeForms(slices.Concat(
	queueLifecycle(form{noun: "QLOCAL", kinds: local}, "a local queue", option("PURGE", flag, no, "Delete the queue's messages too")),
	queueLifecycle(form{noun: "QALIAS", kinds: alias, aliases: oldTarget}, "an alias of a queue"),
	queueLifecycle(form{noun: "QREMOTE", kinds: remote}, "the definition of a remote queue, or an alias of a queue manager"),
	queueLifecycle(form{noun: "QMODEL", kinds: model}, "a model for dynamic queues"),
	lifecycle(form{noun: "CHANNEL", kinds: channels}, "a channel",
		say("AMQ8014I", "Siding channel created."), say("AMQ8016I", "Siding channel changed."), say("AMQ8015I", "Siding channel deleted."),
		option("CHLTABLE", choice("QMGR", "CLNTTBL"), "QMGR", "CLNTTBL deletes the CLNTCONN of this name"),
		option("CHLTYPE", choice(kindsTypedBy("CHLTYPE")...), "", "Only if it is of this type")),
	lifecycle(form{noun: "NAMELIST", kinds: namelist}, "a list of names",
		say("AMQ8552I", "Siding namelist created."), say("AMQ8551I", "Siding namelist changed."), say("AMQ8553I", "Siding namelist deleted.")),
	lifecycle(form{noun: "LISTENER", kinds: listener}, "a listener",
		say("AMQ8626I", "Siding listener created."), say("AMQ8623I", "Siding listener changed."), say("AMQ8628I", "Siding listener deleted.")),
	// IBM MQ has no ADDRSET. These are the numbers of its nearest relative, the topic.
	lifecycle(form{noun: "ADDRSET", kinds: addressSet}, "the settings for a pattern of addresses",
		say("AMQ8690I", "Siding address settings created."), say("AMQ8691I", "Siding address settings changed."), say("AMQ8692I", "Siding address settings deleted.")),
	displayForms, explainForms, healthForms, controlForms, maintenanceForms, eventForms, auditForms, topicForms, keptForms, securityForms, connectionForms, toolForms,
))

var displayForms = []form{
	{verb: Display, noun: "QMGR", kinds: manager, groups: managerGroups,
		done: say("AMQ8408I", "Display Queue Manager details."), help: "Show the queue manager's settings"},
	{verb: Display, noun: "QMSTATUS", kinds: with(managerStatus, KindNativeHA), options: instanceOptions, groups: managerStatusGroups,
		done: say("AMQ8705I", "Display Queue Manager Status Details."), help: "Show the queue manager's state"},
	{verb: Display, noun: "QUEUE", naming: generic, kinds: with(queues, KindQCluster), selectors: queueSelects, aliases: oldTarget,
		options: []attribute{option("CLUSINFO", bare, no, "Also show the instances of cluster queues")},
		done:    queueShown, help: "Show queues of any type"},
	{verb: Display, noun: "QLOCAL", naming: generic, kinds: local, selectors: queueSelects[:3], done: queueShown, help: "Show local queues"},
	{verb: Display, noun: "QALIAS", naming: generic, kinds: alias, selectors: queueSelects, aliases: oldTarget, done: queueShown, help: "Show aliases of queues"},
	{verb: Display, noun: "QREMOTE", naming: generic, kinds: remote, selectors: queueSelects[:3], done: queueShown, help: "Show definitions of remote queues"},
	{verb: Display, noun: "QMODEL", naming: generic, kinds: model, selectors: []Attr{"TYPE"}, done: queueShown, help: "Show model queues"},
	{verb: Display, noun: "NAMELIST", naming: generic, kinds: namelist, done: say("AMQ8550I", "Display namelist details."), help: "Show lists of names"},
	{verb: Display, noun: "QCLUSTER", naming: generic, kinds: instance, selectors: []Attr{"CLUSTER", "TYPE"},
		done: queueShown, help: "Show the instances of cluster queues, on every member"},
	{verb: Display, noun: "QSTATUS", naming: generic, kinds: queueStatus, selectors: []Attr{"TYPE"}, options: []attribute{monitor},
		done: say("AMQ8450I", "Display queue status details."), help: "Show the depth and use of local queues"},
	{verb: Display, noun: "CHANNEL", naming: generic, kinds: channels, selectors: []Attr{"CHLTYPE"}, aliases: map[Attr]Attr{"TYPE": "CHLTYPE"},
		done: say("AMQ8414I", "Display Channel details."), help: "Show the channels that were defined here"},
	{verb: Display, noun: "CHSTATUS", naming: generic, kinds: channelStatus, selectors: []Attr{"CONNAME", "XMITQ", "CHLTYPE"}, options: []attribute{monitor},
		done: say("AMQ8417I", "Display Channel Status details."), help: "Show the state of channels, automatic ones too"},
	{verb: Display, noun: "CLUSQMGR", naming: generic, kinds: member, selectors: []Attr{"CHANNEL", "CLUSTER"},
		done: say("AMQ8441I", "Display Cluster Queue Manager details."), help: "Show the members of clusters"},
	{verb: Display, noun: "LISTENER", naming: generic, kinds: listener, selectors: []Attr{"TRPTYPE"},
		done: say("AMQ8630I", "Display listener information details."), help: "Show listeners"},
	{verb: Display, noun: "ADDRSET", naming: generic, kinds: addressSet,
		done: say("AMQ8633I", "Display address settings details."), help: "Show address settings; a final * matches any ending of a pattern"},
	{verb: Display, noun: "LSSTATUS", naming: generic, kinds: listenerStatus,
		done: say("AMQ8631I", "Display listener status details."), help: "Show the listeners that are running"},
}

var controlForms = []form{
	{verb: Alter, noun: "QMGR", kinds: manager, options: []attribute{force},
		done: say("AMQ8005I", "Siding queue manager changed."), help: "Change the queue manager's settings"},
	{verb: "PING", noun: "QMGR",
		done: say("AMQ8415I", "Ping Siding Queue Manager command complete."), help: "Test that the queue manager answers"},
	{verb: "SUSPEND", noun: "QMGR", needs: [][]Attr{{"CLUSTER", "CLUSNL"}},
		options: []attribute{inCluster, inClusters, option("MODE", choice("QUIESCE", "FORCE"), "QUIESCE", "FORCE also stops the cluster's receivers here")},
		done:    say("AMQ8557I", "SUSPEND QUEUE MANAGER accepted."), help: "Ask other members to send messages elsewhere when they can"},
	{verb: "RESUME", noun: "QMGR", options: []attribute{inCluster, inClusters},
		done: say("AMQ8556I", "RESUME QUEUE MANAGER accepted."), help: "Undo DRAIN QMGR, and SUSPEND QMGR for the clusters that it names"},
	{verb: "CLEAR", noun: "QLOCAL", naming: exact, kinds: local,
		done: say("AMQ8022I", "Siding queue cleared."), help: "Discard the messages on a queue that nobody has open"},

	{verb: "START", noun: "CHANNEL", naming: exact, kinds: channels, options: []attribute{ignoreState},
		done: say("AMQ8018I", "Start Siding channel accepted."), help: "Start a channel, or undo STOP CHANNEL"},
	{verb: "STOP", noun: "CHANNEL", naming: exact, kinds: channels, options: []attribute{
		option("MODE", choice("QUIESCE", "FORCE", "TERMINATE"), "QUIESCE", "QUIESCE lets batches finish"),
		option("STATUS", choice("STOPPED", "INACTIVE"), "STOPPED", "STOPPED lasts until START CHANNEL; INACTIVE until there is a message"),
		option("CONNAME", text(264), "", "Only if the other end has this address"),
		option("QMNAME", memberName, "", "Only if the other end is this queue manager"),
		ignoreState,
	}, done: say("AMQ8019I", "Stop Siding channel accepted."), help: "Hold a channel's messages"},
	{verb: "PING", noun: "CHANNEL", naming: exact, kinds: channels,
		options: []attribute{keptOption("DATALEN", number(16, 32768), "16", "A ping carries no data")},
		done:    say("AMQ8020I", "Ping Siding channel complete."), help: "Test that the other end of a sender answers"},
	{verb: "RESET", noun: "CHANNEL", naming: exact, kinds: channels,
		options: []attribute{keptOption("SEQNUM", number(1, most), "1", "The two ends agree on their numbers by themselves")},
		done:    say("AMQ8023I", "Siding channel reset."), help: "Number a channel's messages afresh; it is never needed"},
	{verb: "RESOLVE", noun: "CHANNEL", naming: exact, kinds: channels, needs: [][]Attr{{"ACTION"}},
		options: []attribute{option("ACTION", choice("COMMIT", "BACKOUT"), "", "COMMIT discards them as delivered; BACKOUT sends them again")},
		done:    say("AMQ8025I", "Siding channel resolved."), help: "Decide the fate of messages that may or may not have arrived"},

	{verb: "START", noun: "LISTENER", naming: exact, kinds: listener, defaultName: KindListener.Template(), options: []attribute{ignoreState},
		done: say("AMQ8021I", "Request to start Siding listener accepted."), help: "Open a listener's port"},
	{verb: "STOP", noun: "LISTENER", naming: exact, kinds: listener, defaultName: KindListener.Template(), options: []attribute{ignoreState},
		done: say("AMQ8706I", "Request to stop Siding Listener accepted."), help: "Close a listener's port"},

	{verb: "REFRESH", noun: "CLUSTER", naming: exactOrAll, nameType: clusterName,
		options: []attribute{option("REPOS", yesNo, no, "YES also forgets the full repositories")},
		done:    say("AMQ8558I", "REFRESH CLUSTER accepted."), help: "Learn a cluster's members and queues again"},
	{verb: "RESET", noun: "CLUSTER", naming: exact, nameType: clusterName, needs: [][]Attr{{"ACTION"}, {"QMNAME", "QMID"}}, options: []attribute{
		option("ACTION", choice("FORCEREMOVE"), "", "What to do"),
		option("QMNAME", memberName, "", "The member's name"),
		option("QMID", memberID, "", "The member's identifier"),
		keptOption("QUEUES", yesNo, no, "The member's queues always go with it"),
	}, done: say("AMQ8559I", "RESET CLUSTER accepted."), help: "On a full repository, remove a member from a cluster"},
}

// lifecycle returns DEFINE, ALTER and DELETE for one noun.
func lifecycle(base form, what string, created, changed, deleted Message, deleteOptions ...attribute) []form {
	as := func(verb Verb, done Message, help string, options ...attribute) form {
		f := base
		f.verb, f.naming, f.done, f.help, f.options = verb, exact, done, help+" "+what, options
		return f
	}
	return []form{
		as(Define, created, "Create",
			option("LIKE", schemas[base.kinds[0]].nameType, "", "Take the other attributes from this object instead of the SYSTEM default"),
			option("REPLACE", flag, no, "Replace an existing definition; messages stay"), ignoreState),
		as(Alter, changed, "Change", force),
		as(Delete, deleted, "Delete", append(deleteOptions, ignoreState)...),
	}
}

func queueLifecycle(base form, what string, deleteOptions ...attribute) []form {
	return lifecycle(base, what,
		say("AMQ8006I", "Siding queue created."), say("AMQ8008I", "Siding queue changed."), say("AMQ8007I", "Siding queue deleted."),
		append(deleteOptions, dropGrants)...)
}

func completeForms(forms []form) []form {
	for i := range forms {
		f := &forms[i]
		if len(f.kinds) > 0 {
			f.nameType = schemas[f.kinds[0]].nameType
		}
		if f.inert != "" {
			f.help = "Accepted with a notice, and has no effect: " + f.inert
		}
		if f.verb == Display {
			f.options = append(slices.Concat(f.options, f.groupOptions()), option("ALL", bare, no, "Show every attribute"))
		}
	}
	return forms
}
