package mqsc

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTableIsConsistent(t *testing.T) {
	for kind, s := range schemas {
		if len(s.rows) != len(s.byName) {
			t.Errorf("%s has an attribute twice", kind)
		}
		for _, row := range s.rows {
			if got, ok := row.typ.canonical(row.initial, true); row.use.settable() && (kind != KindChlAuth || row.name != "TYPE") && (!ok || got != row.initial) {
				t.Errorf("%s %s: its type does not allow the default %q", kind, row.name, row.initial)
			}
			for _, from := range row.typ.live {
				mustParse(t, from.display+" WHERE("+string(from.attr)+" NE ' ')")
			}
		}
	}
	for _, object := range SystemObjects() {
		for attr, value := range object.Values {
			if _, ok := schemas[object.Kind].byName[attr].typ.canonical(value, true); !ok {
				t.Errorf("%s has the bad value %s(%s)", object.Name, attr, value)
			}
		}
	}
}

func TestBuildChangesOnlyWhatIsNamed(t *testing.T) {
	base := Object{KindQLocal, "MODEL", map[Attr]string{"MAXDEPTH": "7", "DESCR": "old", "CRDATE": "2001-01-01"}}
	got, err := mustParse(t, "DEFINE QL(NEW) LIKE(MODEL) DESCR(' ') NOSHARE").Build(base)
	if err != nil || got.Name != "NEW" || got.Int("MAXDEPTH") != 7 || got.Int("MAXMSGL") != 4194304 ||
		got.Text("DESCR") != "" || got.Text("SHARE") != "NO" || got.Text("CRDATE") != "" {
		t.Errorf("got %v, %v", got, err)
	}
	if base.Text("DESCR") != "old" || base.Text("CRDATE") == "" {
		t.Errorf("the base changed: %v", base)
	}
}

func TestBuildRefusesWhatDoesNotGoTogether(t *testing.T) {
	for _, c := range []struct {
		kind       Kind
		text, want string
	}{
		{KindClusSdr, "DEF CHL(A) CHLTYPE(CLUSSDR)", "needs CONNAME"},
		{KindClusSdr, "ALTER CHL(A) NETPRTY(1)", "NETPRTY is not an attribute of a CLUSSDR"},
		{KindQLocal, "DEF QL(A) CLUSTER(C) CLUSNL(N)", "CLUSTER and CLUSNL cannot both be set"},
		{KindQLocal, "DEF QL(A) CLUSTER(C) USAGE(XMITQ)", "cannot be in a cluster"},
		{KindQMgr, "ALTER QMGR REPOS(C) REPOSNL(N)", "REPOS and REPOSNL"},
	} {
		if _, err := mustParse(t, c.text).Build(Object{Kind: c.kind}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", c.text, err)
		}
	}
	if _, err := mustParse(t, "ALTER CHL(SYSTEM.DEF.CLUSSDR) HBINT(1)").Build(Object{Kind: KindClusSdr}); err != nil {
		t.Errorf("a template needs no CONNAME: %v", err)
	}
}

func TestNoticesNameKeptAttributesThatWouldMatter(t *testing.T) {
	for _, c := range []struct {
		base       Object
		text, want string
	}{
		{Object{Kind: KindQLocal}, "DEF QL(A) NOTRIGGER QDEPTHHI(80) STATQ(OFF) MAXDEPTH(1)", ""},
		{Object{Kind: KindQLocal}, "DEF QL(A) TRIGGER", "QLOCAL(A): TRIGGER is kept but has no effect"},
		{Object{KindQLocal, "A", map[Attr]string{"TRIGGER": yes}}, "ALTER QL(A) MAXDEPTH(1)", ""},
		{Object{Kind: KindQMgr}, "ALTER QMGR SSLCRYP('pin')", "QMGR: SSLCRYP(********) is kept"},
		{Object{Kind: KindClusSdr}, "DEF CHL(A) CHLTYPE(CLUSSDR) CONNAME(H) CLWLRANK(3)", "destination's CLUSRCVR"},
		{Object{Kind: KindClusRcvr}, "DEF CHL(A) CHLTYPE(CLUSRCVR) CLWLRANK(3) TRPTYPE(TCP)", ""},
		{Object{Kind: KindClusRcvr}, "DEF CHL(A) CHLTYPE(CLUSRCVR) SCYEXIT('x')", "admits nobody"},
	} {
		command := mustParse(t, c.text)
		object, err := command.Build(c.base)
		got := strings.Join(command.Notices(object), "\n")
		if err != nil || !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, %v", c.text, got, err)
		}
	}
}

var sampleObjects = []Object{
	{KindQLocal, "A1", map[Attr]string{"CURDEPTH": "9", "CLUSTER": "DEMO", "DESCR": "first"}},
	{KindQLocal, "A2", map[Attr]string{"CURDEPTH": "10", "SHARE": no}},
	{KindQLocal, "a3", nil},
	{KindQCluster, "A1", map[Attr]string{"CLUSTER": "DEMO"}},
	{KindClusSdr, "S", map[Attr]string{"COMPMSG": "RLE,ZLIBFAST", "KAINT": "5", "PASSWORD": "p"}},
	{KindClusRcvr, "R", nil},
	{KindChStatus, "S", map[Attr]string{"STATUS": "RUNNING", "CURRENT": yes, "MSGS": "4", "CONNAME": "h(1)"}},
}

func displayed(t *testing.T, text string) string {
	command := mustParse(t, text)
	var records []string
	for _, object := range sampleObjects {
		if record, ok := command.Select(object); ok && slices.Contains(command.Kinds(), object.Kind) {
			records = append(records, fmt.Sprint(record))
		}
	}
	return strings.Join(records, "")
}

func TestDisplayChoosesRecordsAndAttributes(t *testing.T) {
	for text, want := range map[string]string{
		"DIS Q(A*)":                           "[QUEUE(A1) TYPE(QLOCAL)][QUEUE(A2) TYPE(QLOCAL)]",
		"DIS Q('a*')":                         "[QUEUE(a3) TYPE(QLOCAL)]",
		"DIS Q(A)":                            "",
		"DIS QL(A2) SHARE DESCR CURDEPTH":     "[QUEUE(A2) TYPE(QLOCAL) CURDEPTH(10) DESCR( ) NOSHARE]",
		"DIS Q(*) CLUSTER(D*) CLUSINFO":       "[QUEUE(A1) TYPE(QLOCAL) CLUSTER(DEMO)][QUEUE(A1) TYPE(QCLUSTER) CLUSTER(DEMO)]",
		"DIS Q(*) TYPE(QCLUSTER)":             "[QUEUE(A1) TYPE(QCLUSTER)]",
		"DIS QL(*) WHERE(CURDEPTH GT 9)":      "[QUEUE(A2) TYPE(QLOCAL) CURDEPTH(10)]",
		"DIS QL(A*) WHERE(CURDEPTH LE 9)":     "[QUEUE(A1) TYPE(QLOCAL) CURDEPTH(9)]",
		"DIS QL(*) WHERE(CLUSTER NE '')":      "[QUEUE(A1) TYPE(QLOCAL) CLUSTER(DEMO)]",
		"DIS QL(*) WHERE(DESCR LK 'fi*')":     "[QUEUE(A1) TYPE(QLOCAL) DESCR(first)]",
		"DIS QL(A*) WHERE(DESCR NL 'fi*')":    "[QUEUE(A2) TYPE(QLOCAL) DESCR( )]",
		"DIS QL(*) WHERE(SHARE EQ NO)":        "[QUEUE(A2) TYPE(QLOCAL) NOSHARE]",
		"DIS CHL(*) TYPE(CLUSRCVR)":           "[CHANNEL(R) CHLTYPE(CLUSRCVR)]",
		"DIS CHL(*) CHLTYPE(ALL) PASSWORD":    "[CHANNEL(S) CHLTYPE(CLUSSDR) PASSWORD(********)][CHANNEL(R) CHLTYPE(CLUSRCVR)]",
		"DIS CHL(*) WHERE(NETPRTY GE 0)":      "[CHANNEL(R) CHLTYPE(CLUSRCVR) NETPRTY(0)]",
		"DIS CHL(*) WHERE(KAINT LT 9)":        "[CHANNEL(S) CHLTYPE(CLUSSDR) KAINT(5)]",
		"DIS CHL(*) WHERE(COMPMSG CTG ZLIB*)": "[CHANNEL(S) CHLTYPE(CLUSSDR) COMPMSG(RLE,ZLIBFAST)]",
		"DIS CHL(*) WHERE(COMPMSG EX RLE)":    "[CHANNEL(R) CHLTYPE(CLUSRCVR) COMPMSG(NONE)]",
		"DIS CHS(S) CONNAME('h(1)')":          "[CHANNEL(S) CONNAME(h(1)) CURRENT STATUS(RUNNING)]",
		"DIS CHS(*) ALL":                      "[CHANNEL(S) CONNAME(h(1)) CURRENT MSGS(4) STATUS(RUNNING)]",
		"DIS CHS(*) WHERE(STATUS NE RUNNING)": "",
	} {
		if got := displayed(t, text); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
	if all := displayed(t, "DIS QL(A2)"); all != displayed(t, "DIS QL(A2*) ALL") || !strings.Contains(all, "MAXDEPTH(5000)") {
		t.Errorf("a whole name should show everything: %s", all)
	}
}

func TestRecordsKeepTheirColumns(t *testing.T) {
	wide := func(width int) Field { return Field{Name: "W", Value: strings.Repeat("é", width-3)} }
	short, blanks := Field{Name: "S"}, func(n int) string { return strings.Repeat(" ", n) }
	for _, c := range []struct {
		record []Field
		want   string
	}{
		{[]Field{short, short, short}, "   S( )" + blanks(36) + "S( )\n   S( )" + blanks(33) + "\n"},
		{[]Field{wide(37), wide(36)}, "   " + wide(37).String() + "   " + wide(36).String() + "\n"},
		{[]Field{wide(38), short}, "   " + wide(38).String() + "\n   S( )" + blanks(33) + "\n"},
		{[]Field{short, wide(37), short}, "   S( )" + blanks(33) + "\n   " + wide(37).String() + "\n   S( )" + blanks(33) + "\n"},
		{[]Field{{Name: "D", Value: "\x1b[2J\n\u009b\u202e"}}, `   D(\x1b[2J\n\u009b\u202e)` + blanks(13) + "\n"},
	} {
		if got := (Message{ID: "AMQ1I", Text: "T.", Record: c.record}).String(); got != "AMQ1I: T.\n"+c.want {
			t.Errorf("got\n%q\nwant\n%q", got, c.want)
		}
	}
}

func TestCompletion(t *testing.T) {
	lookup := func(display string, attr Attr) []string {
		return map[Attr][]string{"QUEUE": {"ORDERS", "order-book"}, "CHANNEL": {"TO.A", "TO.B"}, "CLUSTER": {"DEMO", ""}}[attr]
	}
	for typed, want := range map[string]string{
		"de":                                   "fine |lete ",
		"DEF QL":                               "OCAL(",
		"ping ":                                "channel(|qmgr ",
		"dis ql(":                              "'order-book') |orders) ",
		"DIS QL(OR":                            "DERS) ",
		"dis ql('OR":                           "DERS') ",
		"dis ql('or":                           "der-book') ",
		"STOP CHL(TO.":                         "A) |B) ",
		"def ql(a) clwlrank(1) clwl":           "mode(|prty(|useq(",
		"DEF QL(A) NOSH":                       "ARE ",
		"DEF QL(A) NOSHARE SH":                 "",
		"DEF QL(A) CURD":                       "",
		"DIS QL(A) CURD":                       "EPTH",
		"DEF QL(A) DEFBIND(":                   "GROUP) |NOTFIXED) |OPEN) ",
		"DEF QL(A) CLUSTER(":                   "DEMO) ",
		"DEF CHL(A) CHLTYPE(CLUSR":             "CVR) ",
		"DEF CHL(A) CHLTYPE(CLUSRCVR) NET":     "PRTY(",
		"DEF CHL(A) CHLTYPE(CLUSSDR) NET":      "",
		"DIS CHS(*) WHERE(STATU":               "S ",
		"DIS CHS(*) WHERE(STATUS ":             "EQ |NE ",
		"DIS CHS(*) WHERE(STATUS NE RU":        "NNING) ",
		"help clwlw":                           "ght",
		"NONSENSE ":                            "",
		"DEF QL(A) DESCR('some words and DEFB": "",
	} {
		if _, endings := Complete(typed, lookup); strings.Join(endings, "|") != want {
			t.Errorf("%q: got %q, want %q", typed, endings, want)
		}
	}
}

func TestHelp(t *testing.T) {
	for text, want := range map[string]string{
		"?":             "SUSPEND  QMGR",
		"help stop":     "STOP LISTENER",
		"def ql ?":      "CLWLRANK(0-9)",
		"help def chl":  "Only members of the highest rank",
		"help clwlwght": "CLWLWGHT(1-99) on CLUSSDR, default 50 (kept, with a notice)",
		"help chs":      "DISPLAY CHSTATUS",
		"help replace":  "on DEFINE QLOCAL",
		"help zebra":    "There is no command or keyword ZEBRA.",
	} {
		if message, ok := (Statement{Text: text}).Help(); !ok || !strings.Contains(message.String(), want) {
			t.Errorf("%s: got\n%s", text, message)
		}
	}
}
