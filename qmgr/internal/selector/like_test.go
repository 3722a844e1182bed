package selector

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func like(t *testing.T, text, source string) bool {
	t.Helper()
	p, err := compilePattern(&quotation{Text: "'" + source + "'"}, &quotation{Text: "'!'"})
	if err != nil {
		t.Fatal(err)
	}
	return p.matches([]byte(text))
}

func TestLikeAgreesWithARegularExpression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(parts ...string) (s string) {
		for range random.IntN(8) {
			s += parts[random.IntN(len(parts))]
		}
		return s
	}
	translate := strings.NewReplacer("!%", "%", "!_", "_", "!!", "!", "%", ".*", "_", ".", ".", `\.`)
	for range 3000 {
		source := draw("a", "é", ".", "%", "%", "%", "_", "_", "!%", "!_", "!!")
		oracle := regexp.MustCompile("(?s)^" + translate.Replace(source) + "$")
		for range 10 {
			text := draw("a", "a", "é", "é", "\n", ".", "%", "_", "!")
			if got := like(t, text, source); got != oracle.MatchString(text) {
				t.Fatalf("%q LIKE %q is %v", text, source, got)
			}
		}
	}
}

// A matcher that backs up would not finish these.
func TestLikeReadsALongTextOnce(t *testing.T) {
	text := strings.Repeat("a", 1<<20)
	for _, source := range []string{
		strings.Repeat("%a", 20000) + "%b%",
		"%" + strings.Repeat("a", 60000) + "b%",
		"%" + strings.Repeat("a_", 30000) + "b",
		"%" + strings.Repeat("_a", maxSearch/2-1) + "_b%",
	} {
		if like(t, text, source) || !like(t, text+"b", source) {
			t.Errorf("%.20s gives the wrong answer", source)
		}
	}
}
