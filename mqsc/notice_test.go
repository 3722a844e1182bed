package mqsc

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// actingList names each setting that is accepted without a notice because it acts.
const actingList = "testdata/acting.txt"

// anyValue stands in that list for all the texts or numbers that a setting takes.
const anyValue = "*"

// setting is one value of an attribute of a kind, or of an option of a command.
type setting struct {
	where string
	attr  Attr
	value string
}

// samples returns a value of each sort that a row takes, by its name in the list.
func samples(row *attribute) map[string]string {
	values := map[string]string{}
	for _, word := range row.typ.words {
		values[word] = word
	}
	switch {
	case row.typ.isString():
		values[anyValue] = "ANY"
	case row.typ.shape == shapeNumber && row.initial == strconv.Itoa(row.typ.max):
		values[anyValue] = strconv.Itoa(row.typ.min)
	case row.typ.shape == shapeNumber:
		values[anyValue] = strconv.Itoa(min(row.typ.max, 999_999))
	}
	maps.DeleteFunc(values, func(_, value string) bool { return value == row.initial })
	return values
}

// backgrounds are the other values that an attribute may need beside it, in order to act.
var backgrounds = []Object{
	{Name: "A"}, {Name: "SUB.D.A"},
	{Name: "A", Values: map[Attr]string{"USAGE": "XMITQ"}},
	{Name: "A", Values: map[Attr]string{"ROUTING": "MULTICAST"}},
	{Name: "A", Values: map[Attr]string{"QDEPTHHI": "100"}},
	{Name: "A", Values: map[Attr]string{"SSLCIPH": "ANY"}},
	{Name: "A", Values: map[Attr]string{"USERSRC": "NOACCESS"}},
}

// silentSettings returns those that can be given without a notice, apart from defaults and alreadyMet.
func silentSettings() map[setting]bool {
	silent := map[setting]bool{}
	note := func(where string, row *attribute, noticed func(value string) bool) {
		for name, value := range samples(row) {
			if !noticed(value) && (row.use != kept || !slices.Contains(alreadyMet[row.name], value)) {
				silent[setting{where, row.name, name}] = true
			}
		}
	}
	for i := range formTable {
		f := &formTable[i]
		for _, kind := range f.kinds {
			for _, row := range schemas[kind].rows {
				if f.sets() && row.use.settable() {
					note(string(kind), row, func(value string) bool { return alwaysNoticed(f, kind, row, value) })
				}
			}
		}
		for _, row := range f.options {
			if f.inert == "" && !slices.Contains([]Attr{"ALL", "FORCE", "IGNSTATE", "LIKE", "REPLACE"}, row.name) {
				note(string(f.verb)+"_"+string(f.noun), &row, func(value string) bool {
					c := Command{Verb: f.verb, form: f, options: map[Attr]string{"MATCH": "RUNCHECK"}}
					c.options[row.name] = value
					return len(c.OptionNotices()) > 0
				})
			}
		}
	}
	return silent
}

func alwaysNoticed(f *form, kind Kind, row *attribute, value string) bool {
	c := Command{Verb: f.verb, Noun: f.noun, form: f, values: map[Attr]string{row.name: value}}
	return !slices.ContainsFunc(backgrounds, func(o Object) bool {
		o.Kind = kind
		return !slices.ContainsFunc(c.Notices(o.With(c.values)), func(notice string) bool {
			return kind.Inert() != "" || strings.Contains(notice, ": "+string(row.name)) || strings.Contains(notice, ": NO"+string(row.name))
		})
	})
}

func readActingList(t *testing.T) map[setting]bool {
	t.Helper()
	text, err := os.ReadFile(actingList)
	if err != nil {
		t.Fatal(err)
	}
	listed := map[setting]bool{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			for value := range strings.SplitSeq(words[1], ",") {
				for _, where := range words[2:] {
					listed[setting{where, Attr(words[0]), value}] = true
				}
			}
		}
	}
	return listed
}

func sortedSettings(set map[setting]bool) []setting {
	return slices.SortedFunc(maps.Keys(set), func(a, b setting) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
}

func TestWhateverIsAcceptedActsOrDrawsANotice(t *testing.T) {
	silent, listed := silentSettings(), readActingList(t)
	for _, s := range sortedSettings(silent) {
		if !listed[s] {
			t.Errorf("%s(%s) on %s draws no notice. If code acts on it, add \"%[1]s %s %s\" to %s; if not, mark it kept or add an exception", s.attr, s.value, s.where, actingList)
		}
	}
	for _, s := range sortedSettings(listed) {
		if !silent[s] {
			t.Errorf("%s lists %s(%s) on %s, which draws a notice or does not exist", actingList, s.attr, s.value, s.where)
		}
	}
}

func TestWhateverIsSaidToActIsReadByTheCode(t *testing.T) {
	read, keyword := map[Attr]bool{}, regexp.MustCompile(`"([A-Z]+)"`)
	for _, root := range []string{".", "../qmgr"} {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			// The table declares keywords and the importer writes them. Neither acts on one.
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "table") || strings.Contains(path, "brokerxml") {
				return err
			}
			source, err := os.ReadFile(path)
			for _, match := range keyword.FindAllSubmatch(source, -1) {
				read[Attr(match[1])] = true
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, s := range sortedSettings(readActingList(t)) {
		if !read[s.attr] {
			t.Errorf("%s lists %s on %s, but no code reads it", actingList, s.attr, s.where)
		}
	}
}

func TestAnAttributeThatActsElsewhereDrawsANoticeWhereItDoesNot(t *testing.T) {
	transmission := Object{KindQLocal, "A", map[Attr]string{"USAGE": "XMITQ", "TRIGGER": yes}}
	for _, c := range []struct {
		base       Object
		text, want string
	}{
		{Object{Kind: KindQMgr}, "ALTER QMGR MAXUMSGS(1000001)", "MAXUMSGS(1000001) is only partly followed"},
		{Object{Kind: KindQLocal}, "DEF QL(A) CLCHNAME(TO.*)", "CLCHNAME('TO.*') is kept but has no effect"},
		{Object{Kind: KindQLocal}, "DEF QL(A) SUBUSER('app')", "SUBUSER('app') is kept but has no effect"},
		{Object{Kind: KindQLocal}, "DEF QL(A) ROUTING(ANYCAST) NOLOCAL('app')", "NOLOCAL('app') is kept but has no effect"},
		{transmission, "ALTER QL(A) CLCHNAME(TO.*) TRIGDATA(TO.B)", ""},
		{transmission, "ALTER QL(A) MSGDLVSQ(FIFO)", "MSGDLVSQ(FIFO) is kept but has no effect"},
		{transmission, "ALTER QL(A) TRIGTYPE(DEPTH)", "at the first message"},
		{transmission, "ALTER QL(A) USAGE(NORMAL)", "TRIGGER is kept but has no effect"},
		{Object{Kind: KindAMQP}, "DEF CHL(A) CHLTYPE(AMQP) SSLPEER('CN=a')", "admits nobody"},
		{Object{Kind: KindAMQP}, "DEF CHL(A) CHLTYPE(AMQP) SSLPEER('CN=a') SSLCIPH(ANY_TLS13)", ""},
		{Object{Kind: KindAMQP}, "DEF CHL(A) CHLTYPE(AMQP) SSLCIPH(TLS_AES_256_GCM_SHA384)", "Siding chooses the cipher"},
		{Object{Kind: KindRcvr}, "DEF CHL(A) CHLTYPE(RCVR) PUTAUT(CTX)", "admits nobody. Whose rights arriving messages use; Siding can check only those of MCAUSER. To open it, set PUTAUT(DEF)."},
		{Object{Kind: KindListener}, "ALTER LISTENER(SYSTEM.DEFAULT.LISTENER.TCP) CONTROL(QMGR)", "never starts"},
		{Object{Kind: KindChlAuth}, "SET CHLAUTH(A) TYPE(ADDRESSMAP) ADDRESS(*) MCAUSER(B) WARN(YES)", "WARN(YES) is kept but has no effect"},
		{Object{Kind: KindChlAuth}, "SET CHLAUTH(A) TYPE(ADDRESSMAP) ADDRESS(*) MCAUSER(B) USERSRC(CHANNEL)", "MCAUSER(B) is kept but has no effect"},
		{Object{Kind: KindChlAuth}, "SET CHLAUTH(A) TYPE(QMGRMAP) QMNAME(B) MCAUSER(B) CHCKCLNT(REQUIRED)", "CHCKCLNT(REQUIRED) is kept"},
		{Object{Kind: KindTopic}, "DEF TOPIC(SYSTEM.BASE.TOPIC) PUB(ENABLED) REPLACE", ""},
		{Object{Kind: KindService}, "DEF SERVICE(SYSTEM.MINE)", "is kept but has no effect"},
	} {
		command := mustParse(t, c.text)
		object, err := command.Build(c.base)
		got := strings.Join(command.Notices(object), "\n")
		if err != nil || !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, %v", c.text, got, err)
		}
	}
}

func TestAParameterWithNoEffectDrawsANotice(t *testing.T) {
	for text, want := range map[string]string{
		"RESET CHANNEL(A)":                                           "",
		"RESET CHANNEL(A) SEQNUM(1)":                                 "RESET CHANNEL: SEQNUM(1) has no effect",
		"DELETE QL(A) AUTHREC(NO)":                                   "",
		"DELETE QL(A) AUTHREC(YES)":                                  "stay until DELETE AUTHREC",
		"DIS CHLAUTH(A) ADDRESS('::1')":                              "MATCH(RUNCHECK)",
		"SET CHLAUTH(A) TYPE(USERMAP) CLNTUSER(B) ACTION(REMOVEALL)": "CLNTUSER(B) has no effect",
		"SET AUTHREC PROFILE(A) OBJTYPE(QUEUE) AUTHADD(INQ,PUT)":     "",
		"SET AUTHREC PROFILE(A) OBJTYPE(QUEUE) AUTHADD(INQ,SET)":     "no operation",
		"SET AUTHREC PROFILE(A) OBJTYPE(AUTHINFO) AUTHADD(DSP)":      "no such grant",
		"RESET CLUSTER(C) ACTION(FORCEREMOVE) QMNAME(B) QUEUES(NO)":  "always go with it",
	} {
		if got := strings.Join(mustParse(t, text).OptionNotices(), "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestEveryLapseIsUndoneByItsCommand(t *testing.T) {
	found := map[Attr]bool{}
	for _, kind := range kindTable {
		for _, row := range schemas[kind.kind].rows {
			for _, value := range samples(row) {
				o := Object{kind.kind, "A", map[Attr]string{row.name: value, "CONNAME": "h", "XMITQ": "X"}}
				for _, lapse := range o.Lapses() {
					found[lapse.Attr] = true
					undo := mustParse(t, lapse.Undo)
					if after, err := undo.Build(o); undo.Verb != Delete && (err != nil || len(after.Lapses()) > 0) {
						t.Errorf("%s leaves %v, %v", lapse.Undo, after.Lapses(), err)
					}
				}
			}
		}
	}
	for _, p := range protections {
		for _, attr := range p.attrs {
			if !found[attr] {
				t.Errorf("%s is among the protections, but never lapses", attr)
			}
		}
	}
}
