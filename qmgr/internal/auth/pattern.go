package auth

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// namePattern is a name with wildcards.
type namePattern struct {
	text string
	// expression is compiled on first use, since a script of grants makes a policy for each.
	expression func() *regexp.Regexp
	// vagueness orders patterns from specific to vague. Its first number is for
	// the whole pattern, and one follows for each character.
	vagueness []int
}

var (
	profileSyntax = strings.NewReplacer(`\.\*\*`, `(\..*)?`, `\*\*\.`, `(.*\.)?`, `\*\*`, `.*`, `\*`, `[^.]*`, `\?`, `.`)
	genericSyntax = strings.NewReplacer(`\*`, `.*`)
)

// parseProfile reads an AUTHREC profile: ? is a character, * stays between dots, and ** is any number of parts.
func parseProfile(text string) namePattern { return newPattern(text, profileSyntax) }

// parseGeneric reads a name in a CHLAUTH rule, where * is any run of characters.
func parseGeneric(text string) namePattern { return newPattern(text, genericSyntax) }

func newPattern(text string, syntax *strings.Replacer) namePattern {
	text = strings.ToValidUTF8(text, "\uFFFD")
	p := namePattern{text: text, vagueness: []int{0}}
	const literal, end, one, run, parts = 0, 1, 2, 3, 4
	for i, c := range text {
		rank := literal
		switch {
		case c == '?':
			rank = one
		case strings.HasPrefix(text[i:], "**"):
			rank = parts
		case c == '*':
			rank = run
		}
		p.vagueness = append(p.vagueness, rank)
		p.vagueness[0] = max(p.vagueness[0], min(rank, 1))
	}
	p.vagueness = append(p.vagueness, end)
	return p.withExpression(syntax.Replace(regexp.QuoteMeta(text)))
}

// withExpression returns a pattern that ranks as p does, but fits what a regular expression does.
func (p namePattern) withExpression(expression string) namePattern {
	p.expression = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^(?:` + expression + `)$`) })
	return p
}

func (p namePattern) matches(name string) bool { return p.expression().MatchString(name) }

func (p namePattern) matchesAll() bool { return p.text != "" && strings.Trim(p.text, "*") == "" }

// compare puts a plain name first, and then the pattern that is more specific at the first difference.
func (p namePattern) compare(q namePattern) int { return slices.Compare(p.vagueness, q.vagueness) }

// addressPattern is a set of IP addresses. The zero value holds all.
type addressPattern struct {
	// spans has a range for each of an IPv4 address's four parts, or an IPv6 address's eight.
	spans   []span
	invalid bool
}

type span struct{ least, most uint64 }

// parseAddress reads patterns such as 10.1.*, 10.1.2.1-24, 10.1.0.0/16 and 2001:db8:*.
func parseAddress(text string) addressPattern {
	if strings.Trim(text, "*") == "" {
		return addressPattern{}
	}
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefixPattern(prefix)
	}
	if address, err := netip.ParseAddr(text); err == nil {
		return prefixPattern(netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()))
	}
	separator, count, base, bits := ".", 4, 10, 8
	if strings.Contains(text, ":") {
		separator, count, base, bits = ":", 8, 16, 16
	}
	// Missing parts are zeros where there is a ::, and otherwise repeats of the first *.
	filler := "*"
	words := strings.Split(strings.Trim(text, ":"), separator)
	gap := slices.Index(words, "*")
	if before, after, short := strings.Cut(text, "::"); short {
		colon := func(r rune) bool { return r == ':' }
		words = strings.FieldsFunc(before, colon)
		filler, gap, words = "0", len(words), append(words, strings.FieldsFunc(after, colon)...)
	}
	if gap >= 0 && len(words) < count {
		words = slices.Insert(words, gap, slices.Repeat([]string{filler}, count-len(words))...)
	}
	p := addressPattern{invalid: len(words) != count}
	for _, word := range words {
		if word == "*" {
			p.spans = append(p.spans, span{0, 1<<bits - 1})
			continue
		}
		from, to, ranged := strings.Cut(word, "-")
		if !ranged {
			to = from
		}
		least, errLeast := strconv.ParseUint(from, base, bits)
		most, errMost := strconv.ParseUint(to, base, bits)
		p.spans = append(p.spans, span{least, most})
		p.invalid = p.invalid || errLeast != nil || errMost != nil || least > most
	}
	return p
}

func prefixPattern(prefix netip.Prefix) (p addressPattern) {
	parts := partsOf(prefix.Masked().Addr())
	width := prefix.Addr().BitLen() / len(parts)
	for i, part := range parts {
		free := min(max((i+1)*width-prefix.Bits(), 0), width)
		p.spans = append(p.spans, span{part, part | (1<<free - 1)})
	}
	return p
}

func partsOf(address netip.Addr) (parts []uint64) {
	if address.Is4() {
		for _, b := range address.As4() {
			parts = append(parts, uint64(b))
		}
		return parts
	}
	for pair := range slices.Chunk(address.AsSlice(), 2) {
		parts = append(parts, uint64(pair[0])<<8|uint64(pair[1]))
	}
	return parts
}

// matches reports whether the pattern fits. One that could not be read gives the answer ifInvalid.
func (p addressPattern) matches(address netip.Addr, ifInvalid bool) bool {
	if p.invalid {
		return ifInvalid
	}
	return p.spans == nil || slices.EqualFunc(p.spans, partsOf(address.Unmap()), func(s span, part uint64) bool {
		return s.least <= part && part <= s.most
	})
}

// matchesAll reports whether the pattern holds every address, or every one of IPv4 or IPv6.
func (p addressPattern) matchesAll() bool {
	whole := span{0, 1<<8 - 1}
	if len(p.spans) == 8 {
		whole.most = 1<<16 - 1
	}
	return !slices.ContainsFunc(p.spans, func(s span) bool { return s != whole })
}

// vagueness is least for the pattern that is narrowest in its leftmost parts.
func (p addressPattern) vagueness() (widths []uint64) {
	if p.spans == nil || p.invalid {
		return []uint64{1 << 16}
	}
	for _, s := range p.spans {
		widths = append(widths, s.most-s.least)
	}
	return widths
}
