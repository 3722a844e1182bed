package mqsc

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestSummaryTellsATextFromTheAttributesThatItImitates(t *testing.T) {
	for text, want := range map[string]string{
		"ALTER QL(A) DESCR('x) MAXDEPTH(999')":   "ALTER QLOCAL(A) DESCR('x) MAXDEPTH(999')",
		"ALTER QL(A) DESCR('x') MAXDEPTH(999)":   "ALTER QLOCAL(A) DESCR('x') MAXDEPTH(999)",
		"def ql('a') like(b) noshare cluster( )": "DEFINE QLOCAL('a') CLUSTER(' ') NOSHARE LIKE(B)",
		"ALTER QMGR KEYRPWD('it''s') INITKEY( )": "ALTER QMGR INITKEY(' ') KEYRPWD(********)",
	} {
		if got := mustParse(t, text).Summary(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// commandMaker writes random commands from the table, with values that look like syntax.
type commandMaker struct{ *rand.Rand }

const secretMark = "hush"

func pickOne[T any](m commandMaker, from []T) T { return from[m.IntN(len(from))] }

func (m commandMaker) value(typ valueType) string {
	pieces := []string{"'", ")", "(", " ", ",", ";", "+", "-", "*", "\t", `\`, `"`, "a", "B", "7", "é", "\u202e", "\u2028", ") PUT("}
	switch {
	case typ.secret:
		return "'" + secretMark + "'"
	case typ.shape == shapeList || typ.several:
		item := valueType{shape: shapeChoice, words: typ.words}
		if typ.item != nil {
			item = *typ.item
		} else if typ.several {
			item = text(typ.max)
		}
		return m.value(item) + strings.Repeat(","+m.value(item), m.IntN(3))
	case typ.shape == shapeChoice || typ.shape == shapeNumber && len(typ.words) > 0 && m.IntN(2) == 0:
		return pickOne(m, typ.words)
	case typ.shape == shapeNumber:
		return strconv.Itoa(typ.min + m.IntN(typ.max-typ.min+1))
	case typ.shape == shapeName || typ.valid != nil:
		pieces = []string{"a", "B", "B", "B", "7", ".", "%", "/", "-", "*", strings.Repeat("Q", 49)}
	}
	var b strings.Builder
	for range m.IntN(5) {
		b.WriteString(pickOne(m, pieces))
	}
	return "'" + strings.ReplaceAll(b.String(), "'", "''") + "'"
}

func (m commandMaker) command(f *form) string {
	words, kinds := []string{f.String()}, f.kinds
	if f.naming != unnamed {
		words[0] += "(" + m.value(f.nameType) + ")"
	}
	if f.typeAttr() != "" {
		kinds = on(pickOne(m, kinds))
		words = append(words, string(f.typeAttr())+"("+string(kinds[0])+")")
	}
	all := f.parameters(kinds)
	var chosen []parameter
	for _, set := range f.needs {
		needed, _ := f.parameter(nil, pickOne(m, set))
		chosen = append(chosen, needed)
	}
	for range min(len(all), m.IntN(4)) {
		chosen = append(chosen, pickOne(m, all))
	}
	for _, p := range chosen {
		switch shown := f.verb == Display && !p.isOption; {
		case shown && m.IntN(3) == 0:
			words = append(words, "WHERE("+string(p.name)+" "+pickOne(m, operators[p.typ.shape])+" "+m.value(p.typ)+")")
		case shown && !slices.Contains(f.selectors, p.name):
			words = append(words, string(p.name))
		case shown && m.IntN(4) == 0:
			words = append(words, string(p.name)+"(ALL)")
		case p.typ.shape == shapeFlag:
			words = append(words, pickOne(m, p.spellings()))
		default:
			words = append(words, string(p.name)+"("+m.value(p.typ)+")")
		}
	}
	return strings.Join(words, " ")
}

// sameCommand compares all that a command says, apart from the text of its secrets.
func sameCommand(a, b *Command) bool {
	hidden := func(value string) string { return strings.ReplaceAll(value, secretMark, "********") }
	condition := func(c *Command) (f filter) {
		if c.filter != nil {
			f, f.at = *c.filter, span{}
		}
		return f
	}
	return a.form == b.form && a.Name == b.Name && slices.Equal(a.kinds, b.kinds) && maps.Equal(a.options, b.options) &&
		maps.EqualFunc(a.values, b.values, func(x, y string) bool { return hidden(x) == y }) &&
		slices.Equal(a.requested, b.requested) && condition(a) == condition(b)
}

func TestEverySummaryParsesBackToItsCommand(t *testing.T) {
	m := commandMaker{rand.New(rand.NewPCG(1, 2))}
	for i := range formTable {
		valid := 0
		for range 80 {
			text := m.command(&formTable[i])
			command, err := Statement{Text: text}.Parse()
			if err != nil {
				continue
			}
			valid++
			summary := command.Summary()
			statements := readAll(t, summary)
			again, err := statements[0].Parse()
			if err != nil || len(statements) != 1 || !sameCommand(command, again) || strings.Contains(summary, secretMark) {
				t.Fatalf("%q is logged as %q (%v)", text, summary, err)
			}
		}
		if valid == 0 {
			t.Errorf("no %s was valid, so it went untested", &formTable[i])
		}
	}
}

func TestAPlanQuotesATextThatImitatesAChange(t *testing.T) {
	after := Object{KindQLocal, "A", map[Attr]string{"DESCR": "x) -> DESCR(y"}}
	got := Change{Effect: Alters, Subject: "QLOCAL", Name: "A", Attributes: Differences(Object{Kind: KindQLocal}, after)}.String()
	if want := "   DESCR( ) -> DESCR('x) -> DESCR(y')\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASecretIsFoundWhateverSeparatesItFromItsKeyword(t *testing.T) {
	for _, text := range []string{"ALTER QMGR KEYRPWD('a')", "alter qmgr keyrpwd\t('a')", "ALTER QMGR KEYRPWD,('a')"} {
		if !mustParse(t, text).Gives("KEYRPWD") || !HoldsSecret(text) {
			t.Errorf("%s would be kept in the history", text)
		}
	}
}
