package mqsc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// shelf is the definitions of a queue manager, without the queue manager.
type shelf map[Family]map[string]Object

func newShelf() shelf {
	s := shelf{}
	for _, o := range SystemObjects() {
		s.store(o)
	}
	return s
}

func (s shelf) store(o Object) {
	if s[o.Kind.Family()] == nil {
		s[o.Kind.Family()] = map[string]Object{}
	}
	s[o.Kind.Family()][o.Name] = o
}

func (s shelf) Object(family Family, name string) (Object, bool) {
	o, ok := s[family][name]
	return o, ok
}

func (s shelf) Objects(family Family) []Object {
	return slices.SortedFunc(maps.Values(s[family]), func(a, b Object) int { return cmp.Compare(a.Name, b.Name) })
}

func (s shelf) run(statement Statement) error {
	c, err := statement.Parse()
	if err != nil {
		return err
	}
	if c.EditsRecords() {
		edit, err := c.Edit(s)
		for _, o := range edit.Remove {
			delete(s[o.Kind.Family()], o.Name)
		}
		for _, o := range edit.Store {
			s.store(o)
		}
		return err
	}
	kind := c.Kinds()[0]
	if c.Option("CHLTABLE") == "CLNTTBL" {
		kind = KindClntConn
	}
	if c.Verb == Delete {
		delete(s[kind.Family()], c.Name)
		return nil
	}
	if old, exists := s.Object(kind.Family(), c.Name); exists && old.Kind != kind {
		return errors.New("it has another type")
	}
	base, _ := s.Object(kind.Family(), kind.Template())
	if base.Kind != kind {
		base = Object{Kind: kind}
	}
	o, err := c.Build(base)
	if err == nil {
		s.store(o)
	}
	return err
}

func (s shelf) load(t *testing.T, script string) {
	t.Helper()
	for reader := NewReader(strings.NewReader(script)); ; {
		statement, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		if err == nil && !statement.IsEmpty() {
			err = s.run(statement)
		}
		if err != nil {
			t.Fatalf("%s: %v", statement.Text, err)
		}
	}
}

func (s shelf) dump(options DumpOptions) string {
	commands, _ := Dump(s, options)
	return strings.Join(commands, "")
}

var awkward = []string{
	"'", "''", " ", "\t", "+", "-", ";", "*", ",", "(", ")", `"`, `\`, "#", "${x}", "a", "Z", "é", "ß", "日本", "🚂", "‘", "’", "\u00a0", "\u2028", "\u202e", "\ufeff",
}

func pickFrom[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// randomValue returns what may stand in an attribute's parentheses. It is not always valid.
func randomValue(random *rand.Rand, typ valueType) string {
	switch {
	case typ.item != nil:
		return randomValue(random, *typ.item) + "," + randomValue(random, *typ.item)
	case typ.shape == shapeNumber:
		return strconv.Itoa(typ.min + random.IntN(typ.max-typ.min+1))
	case typ.shape == shapeName, typ.valid != nil:
		return "'" + pickFrom(random, []string{"a", "B.c", "%/_", "SYSTEM.DEFAULT.LOCAL.QUEUE", "SYSTEM.DEF.SENDER", " "}) + "'"
	case typ.shape != shapeText:
		return pickFrom(random, typ.words)
	}
	var text string
	for range random.IntN(6) {
		text += pickFrom(random, awkward)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func randomCommand(random *rand.Rand) string {
	f := &formTable[random.IntN(len(formTable))]
	for !f.sets() && (f.verb != Delete || len(f.kinds) == 0 || f.noun == "POLICY") || f.verb == Alter && f.noun != "QMGR" {
		f = &formTable[random.IntN(len(formTable))]
	}
	text, kinds := f.String(), f.kinds
	var required []Attr
	if len(kinds) > 0 {
		kinds = on(pickFrom(random, kinds))
		required = schemas[kinds[0]].required
	}
	switch {
	case f.naming == unnamed:
	case kinds[0].Template() != "" && random.IntN(3) == 0:
		text += "(" + kinds[0].Template() + ")"
	case f.verb == Define && f.nameType.shape == shapeName && random.IntN(4) > 0:
		text += fmt.Sprintf("('n.%d')", random.IntN(1000))
	default:
		text += "(" + randomValue(random, f.nameType) + ")"
	}
	if f.verb == Delete {
		return text
	}
	odds := 6
	if f.verb == Set {
		odds = 3
	}
	for _, p := range f.parameters(kinds) {
		switch {
		case p.name == f.typeAttr():
			text += fmt.Sprintf(" %s(%s)", p.name, kinds[0])
		case p.typ.secret, p.isOption && f.verb != Set:
		case random.IntN(odds) > 0 && !slices.Contains(required, p.name) && p.name != "TYPE" && p.name != "OBJTYPE":
		case p.typ.shape == shapeFlag:
			text += " " + pickFrom(random, p.spellings())
		default:
			text += fmt.Sprintf(" %s(%s)", p.name, randomValue(random, p.typ))
		}
	}
	return text
}

func TestADumpLoadsAndDumpsTheSameAgain(t *testing.T) {
	defined := map[Kind]bool{}
	for seed := range uint64(8) {
		random, first := rand.New(rand.NewPCG(seed, 0)), newShelf()
		for range 800 {
			_ = first.run(Statement{Text: randomCommand(random)}) // a refused command changes nothing
		}
		for _, objects := range first {
			for _, o := range objects {
				defined[o.Kind] = defined[o.Kind] || !strings.HasPrefix(o.Name, "SYSTEM.")
			}
		}
		options, second := DumpOptions{All: seed&1 > 0, OneLine: seed&2 > 0}, newShelf()
		second.load(t, first.dump(options))
		// The full dump also shows whatever the short one lost.
		for _, options := range []DumpOptions{options, {All: true}} {
			want, got := strings.Split(first.dump(options), "\n"), strings.Split(second.dump(options), "\n")
			for i := range max(len(want), len(got)) {
				if i >= min(len(want), len(got)) || want[i] != got[i] {
					t.Fatalf("seed %d: the dumps part at line %d:\n%q\n%q", seed, i+1, want[max(i-2, 0):min(i+1, len(want))], got[max(i-2, 0):min(i+1, len(got))])
				}
			}
		}
	}
	for _, kind := range kindTable {
		if kind.family != "" && !defined[kind.kind] {
			t.Errorf("no seed made a %s", kind.kind)
		}
	}
}

func TestADumpLeavesOutSecretsAndSaysSo(t *testing.T) {
	s := newShelf()
	s.load(t, "ALTER QMGR KEYRPWD('hush')\nDEF AUTHINFO(A) AUTHTYPE(IDPWLDAP) LDAPPWD('hush')")
	commands, notices := Dump(s, DumpOptions{All: true})
	if text := strings.Join(slices.Concat(commands, notices), ""); strings.Contains(text, "hush") || len(notices) != 2 {
		t.Errorf("got the notices %q, and the secret %v", notices, strings.Contains(text, "hush"))
	}
}

func TestADumpSaysWhenItCannotWriteAClientsSelector(t *testing.T) {
	s := newShelf()
	s.store(Object{KindQLocal, "SUB.D.A", map[Attr]string{"FILTER": "note = 'two\nlines'"}})
	if _, notices := Dump(s, DumpOptions{}); len(notices) != 1 || !strings.Contains(notices[0], "FILTER holds a line break") {
		t.Errorf("got %q", notices)
	}
}
