package auth

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestProfilesMatchByParts(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{"APP.IN", "APP.IN", "APPXIN app.in APP.IN.X"},
		{"APP.?", "APP.A", "APP. APP.AB"},
		{"APP.*", "APP.IN", "APP APP.IN.X APPS.IN"},
		{"APP*", "APP APPS", "APP.IN"},
		{"APP.**", "APP APP.IN APP.IN.X", "APPS APPS.IN"},
		{"**.IN", "IN A.IN A.B.IN", "A.BIN IN.A"},
		{"A.**.Z", "A.Z A.B.Z A.B.C.Z", "A.BZ AZ"},
		{"**", "A A.B.C", ""},
	} {
		for _, name := range strings.Fields(c.yes + " " + c.no) {
			if got := parseProfile(c.pattern).matches(name); got != slices.Contains(strings.Fields(c.yes), name) {
				t.Errorf("%s on %s: %v", c.pattern, name, got)
			}
		}
	}
}

func TestProfilesAreOrderedByTheirFirstDifference(t *testing.T) {
	order := strings.Fields("AB.CD AB.C? AB.C* AB.* AB.**.CD AB.** A*.CD **")
	for i := range order[1:] {
		if parseProfile(order[i]).compare(parseProfile(order[i+1])) >= 0 {
			t.Errorf("%s should be more specific than %s", order[i], order[i+1])
		}
	}
}

func TestAddressPatterns(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{"*", "192.0.2.1 ::1", ""},
		{"192.0.2.1", "192.0.2.1 ::ffff:192.0.2.1", "192.0.2.10 ::1"},
		{"192.0.*", "192.0.2.1 192.0.0.0", "192.1.2.1"},
		{"192.*.1", "192.0.2.1", "192.0.2.2"},
		{"192.0.2.5-24", "192.0.2.5 192.0.2.24", "192.0.2.4 192.0.2.25"},
		{"192.0.2.128/25", "192.0.2.128 192.0.2.255", "192.0.2.127 192.0.3.128"},
		{"2001:DB8:*", "2001:db8::1 2001:db8:ffff::", "2001:db9::1 32.1.13.184"},
		{"2001:db8::1-f", "2001:db8::a", "2001:db8::10 2001:db8:1::a"},
		{"2001:db8::/33", "2001:db8:7fff::1", "2001:db8:8000::1"},
		{"::1", "::1", "::2 127.0.0.1"},
	} {
		for _, address := range strings.Fields(c.yes + " " + c.no) {
			p := parseAddress(c.pattern)
			if got := p.matches(netip.MustParseAddr(address), false); p.invalid || got != slices.Contains(strings.Fields(c.yes), address) {
				t.Errorf("%s on %s: %v, %+v", c.pattern, address, got, p)
			}
		}
	}
	for _, text := range strings.Fields("host.example *.example.com 1.2.3 1.2.3.4.5 1.2.3.256 1.2.3.9-1 1:2:g:* 1.2.3.4/33") {
		if !parseAddress(text).invalid {
			t.Errorf("%s was taken for a pattern", text)
		}
	}
}

func TestSubjectPatterns(t *testing.T) {
	subject := Subject{"CN": {"till-7"}, "O": {"Example, Inc"}, "OU": {"Shops", "North"}, "ST": {"Kent"}}
	for pattern, want := range map[string]bool{
		`*`: true, `CN=TILL-*`: true, `cn = till-7 ; S=Kent`: true, `O="Example, Inc",OU=North`: true, `O=Example\, Inc`: true, `CN=*`: true,
		`CN=till`: false, `CN=till-7,OU=South`: false, `L=*`: false, `O=Example`: false,
		`till-7`: false, `COLOUR=red`: false, `,`: false,
	} {
		if got := parseSubject(pattern).matches(subject, false); got != want {
			t.Errorf("%s: %v", pattern, got)
		}
	}
}
