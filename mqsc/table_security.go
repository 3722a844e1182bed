package mqsc

// The kinds that say who may connect and what each may do. An AUTHINFO's kind is its AUTHTYPE.
const (
	KindIDPWOS   Kind = "IDPWOS"
	KindIDPWLDAP Kind = "IDPWLDAP"
	KindCRLLDAP  Kind = "CRLLDAP"
	KindOCSP     Kind = "OCSP"
	KindChlAuth  Kind = "CHLAUTH"
	KindAuthRec  Kind = "AUTHREC"
	KindPolicy   Kind = "POLICY"
)

// Their families.
const (
	FamilyAuthInfo Family = "AUTHINFO"
	FamilyChlAuth  Family = "CHLAUTH"
	FamilyAuthRec  Family = "AUTHREC"
	FamilyPolicy   Family = "POLICY"
)

var (
	authInfos = on(KindOCSP, KindCRLLDAP, KindIDPWLDAP, KindIDPWOS)
	ownUsers  = on(KindIDPWOS)
	directory = on(KindIDPWLDAP)
	ldap      = on(KindIDPWLDAP, KindCRLLDAP)
	rules     = on(KindChlAuth)
	grants    = on(KindAuthRec)
	policies  = on(KindPolicy)

	authInfoName   = name(48, source{"DISPLAY AUTHINFO(*)", "AUTHINFO"})
	channelProfile = valueType{max: 20, wild: true, valid: isChannelProfile, about: "a channel's name, in which each * stands for any characters"}
	objectProfile  = valueType{max: maxLongName, wild: true}
	entityName     = text(1024)
	checks         = choice("NONE", "OPTIONAL", "REQUIRED", "REQDADM")
	ruleTypes      = choice("BLOCKUSER", "BLOCKADDR", "SSLPEERMAP", "ADDRESSMAP", "USERMAP", "QMGRMAP")
	objectTypes    = choice("AUTHINFO", "CHANNEL", "CLNTCONN", "COMMINFO", "LISTENER", "NAMELIST", "PROCESS", "QUEUE", "QMGR", "RQMNAME", "SERVICE", "TOPIC")
	subjects       = valueType{max: 16384, repeats: true}
)

func authInfoKind(kind Kind, help string) kindRow {
	return kindRow{kind: kind, family: FamilyAuthInfo, nameAttr: "AUTHINFO", typeAttr: "AUTHTYPE", nameType: authInfoName,
		template: "SYSTEM.DEFAULT.AUTHINFO." + string(kind), help: help}
}

var securityKinds = []kindRow{
	authInfoKind(KindIDPWOS, "An AUTHINFO for logins by Siding's own users; only the one that CONNAUTH names counts"),
	authInfoKind(KindIDPWLDAP, "An AUTHINFO for logins by LDAP").keptOnly("Siding asks no LDAP server, so while CONNAUTH names it no client can log in"),
	authInfoKind(KindCRLLDAP, "An AUTHINFO for a server of revocation lists").keptOnly("Siding asks no server whether a certificate is revoked"),
	authInfoKind(KindOCSP, "An AUTHINFO for an OCSP responder").keptOnly("Siding asks no server whether a certificate is revoked"),
	{kind: KindChlAuth, family: FamilyChlAuth, nameAttr: "CHLAUTH", nameType: channelProfile, sparse: true,
		help: "A rule that blocks a connection or gives it a user"},
	{kind: KindAuthRec, family: FamilyAuthRec, nameAttr: "PROFILE", nameType: objectProfile,
		help: "The rights of one principal or group on the objects that fit a profile"},
	{kind: KindPolicy, family: FamilyPolicy, nameAttr: "POLICY", nameType: queueName,
		inert: "Siding neither signs nor encrypts messages, and checks no signature", help: "How a queue's messages are signed and encrypted"},
}

var securityAttributes = []attribute{
	{"ADOPTCTX", ownUsers, yesNo, yes, acts, "Whether the user who logged in counts, instead of the channel's MCAUSER"},
	{"ADOPTCTX", directory, yesNo, yes, kept, "Whether the user who logged in counts"},
	{"DESCR", authInfos, text(64), "", acts, "A description"},
	{"CONNAME", ldap, text(264), "", kept, "The LDAP server"},
	{"CHCKCLNT", ownUsers, checks, "REQDADM", acts, "Which clients must give a password"},
	{"CHCKCLNT", directory, checks, "REQUIRED", kept, "Which clients must give a password"},
	{"CHCKLOCL", with(ownUsers, directory...), checks, "OPTIONAL", kept, "Which local programs must give a password; only the owner can reach the Unix sockets, and gives none"},
	{"CLASSGRP", directory, text(128), "", kept, "Class of groups"},
	{"CLASSUSR", directory, text(128), "", kept, "Class of users"},
	{"FAILDLAY", ownUsers, number(0, 60), "1", acts, "Seconds that a failed login waits for its answer"},
	{"FAILDLAY", directory, number(0, 60), "1", kept, "Seconds that a failed login waits for its answer"},
	{"FINDGRP", directory, text(128), "", kept, "Attribute that gives membership"},
	{"BASEDNG", directory, text(1024), "", kept, "Where groups are"},
	{"BASEDNU", directory, text(1024), "", kept, "Where users are"},
	{"LDAPUSER", ldap, text(1024), "", kept, "The user of the LDAP server"},
	{"LDAPPWD", ldap, secret(1024), "", kept, "That user's password"},
	{"SHORTUSR", directory, text(128), "", kept, "Attribute that gives a short name"},
	{"GRPFIELD", directory, text(128), "", kept, "Attribute that names a group"},
	{"USRFIELD", directory, text(128), "", kept, "Attribute that names a user"},
	{"AUTHENMD", ownUsers, choice("OS", "PAM"), "OS", kept, "Who checks passwords; Siding checks its own users"},
	{"AUTHORMD", directory, choice("OS", "SEARCHGRP", "SEARCHUSR", "SRCHGRPSN"), "OS", kept, "How groups are found"},
	{"NESTGRP", directory, yesNo, no, kept, "Whether groups hold groups"},
	{"SECCOMM", directory, choice(no, yes, "ANON"), no, kept, "TLS to the LDAP server"},
	{"OCSPURL", on(KindOCSP), text(256), "", kept, "The responder"},

	{"TYPE", rules, ruleTypes, "", acts, "What the rule looks at"},
	{"DESCR", rules, text(64), "", acts, "A description"},
	{"CUSTOM", rules, text(128), "", kept, "Settings that have no attribute of their own"},
	{"SSLPEER", rules, text(1024), "", acts, "For SSLPEERMAP, a pattern for the certificate's subject"},
	{"SSLCERTI", rules, text(1024), "", acts, "For SSLPEERMAP, a pattern for its issuer"},
	{"ADDRESS", rules, text(256), "", acts, "For a rule that maps, a pattern for the IP address"},
	{"QMNAME", rules, text(48), "", acts, "For QMGRMAP, a pattern for the other queue manager's name"},
	{"CLNTUSER", rules, entityName, "", acts, "For USERMAP, the user who logged in"},
	{"ADDRLIST", rules, listOfEach(text(256)), "", acts, "For BLOCKADDR, patterns for the IP addresses to block"},
	{"USERLIST", rules, listOfEach(entityName), "", acts, "For BLOCKUSER, the users to block; *MQADMIN is every admin"},
	{"MCAUSER", rules, entityName, "", acts, "The user whose rights count, with USERSRC(MAP)"},
	{"USERSRC", rules, choice("MAP", "NOACCESS", "CHANNEL"), "MAP", acts, "Whether a rule that maps gives MCAUSER, blocks, or leaves the user as it is"},
	{"CHCKCLNT", rules, choice("ASQMGR", "REQDADM", "REQUIRED"), "ASQMGR", acts, "Which of these clients must give a password"},
	{"WARN", rules, yesNo, no, acts, "YES logs what the rule would block, and lets it in"},

	{"ENTITY", grants, entityName, "", always, "The principal or group"},
	{"ENTTYPE", grants, choice("PRINCIPAL", "GROUP"), "", always, "Which of the two it is"},
	{"OBJTYPE", grants, objectTypes, "", always, "The type of the objects"},
	{"AUTHLIST", grants, listOf(append([]string{none}, rightWords...)...), none, always, "The rights"},

	{"SIGNALG", policies, choice(none, "MD5", "SHA1", "SHA256", "SHA384", "SHA512"), none, kept, "Signature algorithm"},
	{"ENCALG", policies, choice(none, "RC2", "DES", "3DES", "AES128", "AES256"), none, kept, "Encryption algorithm"},
	{"SIGNER", policies, subjects, "", kept, "Who may sign; it may be given more than once"},
	{"RECIP", policies, subjects, "", kept, "Who may read; it may be given more than once"},
	{"KEYREUSE", policies, number(0, 9999999, "DISABLED", "UNLIMITED"), "DISABLED", kept, "Messages for each key"},
	{"ENFORCE", policies, bare, yes, kept, "Unprotected messages are refused"},

	{"ALTDATE", with(authInfos, KindChlAuth), date, "", shown, "Date of the last change"},
	{"ALTTIME", with(authInfos, KindChlAuth), clock, "", shown, "Time of the last change"},
}

var (
	rightList    = listOf(append([]string{"ALL", "ALLADM", "ALLMQI", none}, rightWords...)...)
	grantProfile = option("PROFILE", objectProfile, "", "The objects' name, in which ? is a character, * any between dots and ** any at all; QMGR needs none")
	grantType    = option("OBJTYPE", objectTypes, "", "The type of the objects")
	grantUsers   = option("PRINCIPAL", listOfEach(entityName), "", "The users")
	grantGroups  = option("GROUP", listOfEach(entityName), "", "The groups")
	grantService = keptOption("SERVCOMP", objectName, "", "Siding has only one authorization service")
	grantNeeds   = [][]Attr{{"OBJTYPE"}}
)

var securityForms = append(
	lifecycle(form{noun: "AUTHINFO", kinds: authInfos}, "the settings for checking logins or certificates",
		say("AMQ8563I", "Siding authentication information object created."), say("AMQ8567I", "Siding authentication information changed."),
		say("AMQ8564I", "Siding authentication information object deleted."), dropGrants),
	form{verb: Display, noun: "AUTHINFO", naming: generic, kinds: authInfos, selectors: []Attr{"AUTHTYPE"},
		done: say("AMQ8566I", "Display authentication information details."), help: "Show the settings for checking logins or certificates"},

	form{verb: Set, noun: "CHLAUTH", naming: exact, kinds: rules, options: []attribute{
		option("ACTION", choice("ADD", "REPLACE", "REMOVE", "REMOVEALL"), "ADD", "On a rule that blocks a list, ADD and REMOVE change the list; REMOVEALL removes the profile's rules of this TYPE"),
	}, done: say("AMQ8877I", "Siding channel authentication record set."), help: "Add, replace or remove a rule for channels"},
	form{verb: Display, noun: "CHLAUTH", naming: generic, kinds: rules, selectors: []Attr{"TYPE"}, options: []attribute{
		option("MATCH", choice("GENERIC", "EXACT", "ALL", "RUNCHECK"), "GENERIC", "ALL shows the rules whose profile fits the name; RUNCHECK the one that would decide a connection"),
		option("ADDRESS", text(256), "", "With RUNCHECK, the connection's IP address"),
		option("CLNTUSER", entityName, "", "With RUNCHECK, the client's user"),
		option("QMNAME", memberName, "", "With RUNCHECK, the other queue manager"),
		option("SSLPEER", text(1024), "", "With RUNCHECK, the certificate's subject"),
		option("SSLCERTI", text(1024), "", "With RUNCHECK, the certificate's issuer"),
	}, done: say("AMQ8878I", "Display channel authentication record details."), help: "Show the rules for channels"},

	form{verb: Set, noun: "AUTHREC", needs: grantNeeds, options: []attribute{
		grantProfile, grantType, grantUsers, grantGroups, grantService,
		option("AUTHADD", rightList, "", "The rights to grant; ALL, ALLADM and ALLMQI stand for those that suit the type, but never for CRT"),
		option("AUTHRMV", rightList, "", "The rights to take away, before any are granted"),
	}, done: say("AMQ8862I", "Siding authority record set."), help: "Grant or take away rights"},
	form{verb: Delete, noun: "AUTHREC", needs: grantNeeds, options: []attribute{grantProfile, grantType, grantUsers, grantGroups, ignoreState},
		done: say("AMQ8863I", "Siding authority record deleted."), help: "Delete a record of rights"},
	form{verb: Display, noun: "AUTHREC", kinds: grants, options: []attribute{
		grantProfile, grantType, grantUsers, grantGroups, grantService,
		option("MATCH", choice("PROFILE", "EXACT", "MEMBERSHIP"), "PROFILE", "Unless it is EXACT, the profiles that fit PROFILE are shown too"),
	}, done: say("AMQ8864I", "Display authority record details."), help: "Show records of rights"},

	form{verb: "REFRESH", noun: "SECURITY", naming: exactOrAll, nameType: objectName, defaultName: "*", options: []attribute{
		option("TYPE", choice("AUTHSERV", "CONNAUTH", "SSL"), "AUTHSERV", "SSL reads the certificates again; other changes apply at once and need no refresh"),
	}, done: say("AMQ8560I", "Siding security cache refreshed."), help: "Read the certificates again"},

	form{verb: Set, noun: "POLICY", naming: exact, kinds: policies, options: []attribute{
		option("ACTION", choice("REPLACE", "ADD", "REMOVE"), "REPLACE", "ADD and REMOVE change the lists SIGNER and RECIP"),
		option("TOLERATE", bare, no, "The opposite of ENFORCE"),
	}, done: say("AMQ9084I", "Siding message protection policy set."), help: "Keep a policy of message protection"},
	form{verb: Delete, noun: "POLICY", naming: exact, kinds: policies, options: []attribute{ignoreState},
		done: say("AMQ9085I", "Siding message protection policy deleted."), help: "Delete a policy of message protection"},
	form{verb: Display, noun: "POLICY", naming: generic, kinds: policies,
		done: say("AMQ9086I", "Display message protection policy details."), help: "Show policies of message protection"},
)
