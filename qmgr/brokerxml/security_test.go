package brokerxml

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// records are the AUTHRECs of a queue manager, by name.
type records map[string]mqsc.Object

func (rs records) Object(family mqsc.Family, name string) (mqsc.Object, bool) {
	if family == mqsc.FamilyQMgr {
		return mqsc.Object{Kind: mqsc.KindQMgr}, true
	}
	o, ok := rs[name]
	return o, ok
}

func (rs records) Objects(family mqsc.Family) []mqsc.Object {
	if family != mqsc.FamilyAuthRec {
		return nil
	}
	return slices.Collect(maps.Values(rs))
}

func (rs records) run(t *testing.T, script []byte) records {
	t.Helper()
	for _, command := range commands(t, script) {
		if !command.EditsRecords() {
			continue
		}
		edit, err := command.Edit(rs)
		if err != nil {
			t.Fatal(err)
		}
		for _, o := range edit.Remove {
			delete(rs, o.Name)
		}
		for _, o := range edit.Store {
			rs[o.Name] = o
		}
	}
	return rs
}

// policy has a user for each of the groups r and s, of the same name.
func (rs records) policy() *auth.Policy {
	return auth.NewPolicy(rs, map[string]auth.User{"r": {Groups: []string{"r"}}, "s": {Groups: []string{"s"}}})
}

// secure writes a <security-setting>. Each permission is a type, an = and roles.
func secure(match string, permissions ...string) string {
	xml := `<security-setting match="` + match + `">`
	for _, p := range permissions {
		kind, roles, _ := strings.Cut(p, "=")
		xml += `<permission type="` + kind + `" roles="` + roles + `"/>`
	}
	return xml + "</security-setting>"
}

func TestRolesGetTheirRights(t *testing.T) {
	everything := secure("#", "send=r", "consume=r")
	for _, c := range []struct{ body, allowed, refused, notice string }{
		{secure("a.#", "send=r, s", "browse=s"), "r PUT a, r PUT a.b.c, s BROWSE a.b", "r GET a, s GET a, r PUT ab", "--group ROLE, for: r, s"},
		{everything + secure("a.*", "send=s") + secure("b"), "r PUT a, r GET a.b.c, s PUT a.b", "r PUT a.b, r GET b, s PUT a", "undeclared queue"},
		{everything, "r GET AMQ.1", "r PUT SYSTEM.CLUSTER.TRANSMIT.QUEUE, r GET " + modelQueue, "no right to create"},
		{secure("#", "consume=r", "createNonDurableQueue=r", "manage=r"), "r GET " + modelQueue, "r GET SYSTEM.DEAD.LETTER.QUEUE, r DSP q", "manage grants nothing"},
		{everything + secure("a", "consume=s") + withQueue(`<queue name="q"/>`), "s GET q, s GET a", "r GET q, r PUT q", ""},
		{everything + secure("a::q", "consume=s") + withQueue(`<queue name="q"/>`), "s GET q, r PUT a", "r GET q, r GET a", `given on "q"`},
		{everything + secure("a::q", "consume=s"), "r GET a", "r GET q, s GET q", "does not declare"},
		{everything + secure("dead") + withQueue(`<queue name="q"/>`) + forAll(tag("dead-letter-address", "dead", "auto-create-dead-letter-resources", "true")),
			"r GET q", "r GET DLQ.a, r GET dead.other", ""},
		{secure("n.#", "consume=r") + secure("n.*.x", "consume=s") + gathering("n.#", "all") + gathering("n.*", "top") + gathering("n.a.x", "one") + gathering("#", "any"),
			"r GET top, s GET one", "r GET all, s GET all, s GET top, r GET one, r GET any, s GET any", `queue "all" gets the messages of many addresses`},
		{everything + secure("n.secret", "consume=s") + gathering("n.*", "all") + gathering("m.#", "open"), "r GET open", "r GET all, s GET all", ""},
		{everything + secure("a", "consume=s") + divertOf("a", "b", "<transformer/>"), "r GET b", "r GET UNTRANSFORMED.d", ""},
		{slashes + secure("e/>", "send=r"), "r PUT e, r PUT e/a.b/c", "r PUT ea, r PUT e.a", ""},
		{slashes + secure(">", "send=r") + secure("e/+", "send=s"), "r PUT f/a", "r PUT e/a, s PUT e/a/b", "grants nothing"},
		{everything + secure("pay*", "send=s"), "r PUT pa", "r PUT payroll, s PUT payroll", "grants nothing"},
		{everything + secure("pay.${team}", "send=s"), "r PUT a", "r PUT pay.x", "grants nothing"},
		{secure("a.#", "send=r", "consume=r") + secure("*.secret", "send=r"), "r PUT a.secret", "r GET a.secret", "matches that do not cross"},
		{secure("a", "send=r,x') AUTHADD(ALL", "consume=${who}"), "r PUT a", "r GET a", "gets no rights"},
	} {
		got := mustTranslate(t, whole(c.body))
		policy := records{}.run(t, got.Script).policy()
		for list, want := range map[string]bool{c.allowed: true, c.refused: false} {
			for _, use := range splitList(list) {
				if words := strings.Fields(use); policy.Allows(words[0], auth.Right(words[1]), auth.Queue, words[2]) != want {
					t.Errorf("%s: that %s is allowed should be %t, after\n%s", c.body, use, want, got.Script)
				}
			}
		}
		if notices := strings.Join(got.Notices, "\n"); !strings.Contains(notices, c.notice) || !policy.Allows("r", auth.Connect, auth.Manager, "") {
			t.Errorf("%s: want CONNECT and %q, got\n%s%s", c.body, c.notice, got.Script, notices)
		}
	}
}

// artemisAllows applies Artemis's rule by other means than the translation does. Of matches that tie, all must allow it.
func artemisAllows(allows map[string]bool, address string) bool {
	rank := func(match string) string {
		if strings.Contains(match, "#") {
			return fmt.Sprint("open", 999-len(match))
		}
		return "closed" + regexp.MustCompile(`[a-z]+`).ReplaceAllString(strings.ReplaceAll(match, "*", "1"), "0")
	}
	best, allowed := "", false
	for match, allow := range allows {
		expression := strings.NewReplacer(".#", `(\.\w+)*`, ".*", `\.\w+`, ".", `\.`).Replace("." + match)
		switch {
		case !regexp.MustCompile("^" + expression + "$").MatchString("." + address):
		case best == "" || rank(match) < best:
			best, allowed = rank(match), allow
		case rank(match) == best:
			allowed = allowed && allow
		}
	}
	return allowed
}

func TestNoGroupGetsMoreThanItsRoleHad(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func(words ...string) string {
		var chosen []string
		for range 1 + random.IntN(3) {
			chosen = append(chosen, words[random.IntN(len(words))])
		}
		return strings.Join(chosen, ".")
	}
	granted := 0
	for range 400 {
		allows, delimiter := map[string]bool{}, []string{".", "/"}[random.IntN(2)]
		for range 4 {
			allows[name("a", "bb", "*", "#")] = random.IntN(3) > 0
		}
		body := "<wildcard-addresses>" + tag("delimiter", delimiter) + "</wildcard-addresses>"
		for _, match := range slices.Sorted(maps.Keys(allows)) {
			body += secure(strings.ReplaceAll(match, ".", delimiter), "send="+onlyIf(allows[match], "r"))
		}
		got := mustTranslate(t, body)
		policy := records{}.run(t, got.Script).policy()
		isExact := !strings.Contains(strings.Join(got.Notices, ""), "<security-setting> for")
		for range 15 {
			address := name("a", "bb", "c")
			has, had := policy.Allows("r", auth.Put, auth.Queue, strings.ReplaceAll(address, ".", delimiter)), artemisAllows(allows, address)
			if has && !had || isExact && has != had {
				t.Fatalf("%s: on %s the role had %t, and has %t after\n%s", body, address, had, has, got.Script)
			}
			if has {
				granted++
			}
		}
	}
	if granted < 500 {
		t.Errorf("only %d puts were allowed, so little was compared", granted)
	}
}

func TestALaterVersionRevokesOnlyWhatAnEarlierGranted(t *testing.T) {
	first := mustTranslate(t, whole(secure("a", "send=r,s", "consume=r")+secure("b", "send=r")))
	rs := records{}.run(t, first.Script).run(t, []byte(
		"SET AUTHREC PROFILE('b') OBJTYPE(QUEUE) GROUP('r') AUTHADD(DSP)\nSET AUTHREC PROFILE('c') OBJTYPE(QUEUE) GROUP('r') AUTHADD(PUT)\n"))
	ids := first.Grants(nil)
	if silent := mustTranslate(t, forAll("")); len(silent.Revoke(ids, rs.Objects(mqsc.FamilyAuthRec))) > 0 || !slices.Equal(silent.Grants(ids), ids) {
		t.Error("a fragment with no security-settings revokes rights, or forgets them")
	}
	second := mustTranslate(t, whole(secure("a", "send=r")))
	rs.run(t, slices.Concat(second.Revoke(ids, rs.Objects(mqsc.FamilyAuthRec)), second.Script))
	var got []string
	for _, name := range slices.Sorted(maps.Keys(rs)) {
		got = append(got, name+" "+rs[name].Text("AUTHLIST"))
	}
	want := []string{"QMGR 'self' GROUP('r') CONNECT", "QUEUE 'a' GROUP('r') PUT", "QUEUE 'b' GROUP('r') DSP", "QUEUE 'c' GROUP('r') PUT"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	// Stores hold the ids, so one that changed would never be revoked.
	if want := "ea7112d29dbfd65a"; ids[0] != want {
		t.Errorf("the first id is %s, want %s", ids[0], want)
	}
}
