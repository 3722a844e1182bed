package mqsc

import (
	"slices"
	"strings"
	"unicode"
)

// lookalikes are the usual ways in which text that is not MQSC gets into a script.
var lookalikes = []struct {
	found func(word string) bool
	cause string
}{
	{containsAnyOf("\x00"), "it holds a NUL, as UTF-16 without a byte order mark does, so save the file as UTF-8"},
	{containsFunc(isControl), "it holds a control character, so remove that"},
	{containsAnyOf("\uFFFD"), "the text is not UTF-8, so save the file as UTF-8"},
	{containsAnyOf("‘’“”„‚"), "curly quotes do not quote, so type ' instead"},
	{containsAnyOf("\u00A0\u2007\u202F"), "it holds a non-breaking space, so type an ordinary one"},
	{containsFunc(func(r rune) bool { return r != ' ' && unicode.In(r, unicode.Z, unicode.Cf) }), "it holds an invisible character, so type it again"},
	{func(w string) bool { return strings.Contains(w, "${") || strings.Contains(w, "{{") }, "a placeholder was not filled in"},
	{containsAnyOf("\"`´"), "only single quotes quote"},
	{containsAnyOf("–—−"), "it holds a dash, so type - instead"},
	{func(w string) bool { return strings.IndexAny(w, "#*") == 0 || strings.HasPrefix(w, "//") }, "a comment is a line of its own that starts with *"},
	{func(w string) bool { return w == "+" || w == "-" }, "a continuation mark must be last on its line"},
	{func(w string) bool { return w == `\` }, "a line is continued with +"},
	{func(w string) bool { return len(w) == 8 && strings.Trim(w, "0123456789") == "" }, "if columns 73 to 80 hold sequence numbers, remove them"},
}

func containsAnyOf(characters string) func(string) bool {
	return func(word string) bool { return strings.ContainsAny(word, characters) }
}

func containsFunc(is func(rune) bool) func(string) bool {
	return func(word string) bool { return strings.ContainsFunc(word, is) }
}

func likelyCause(word string) string {
	for _, l := range lookalikes {
		if l.found(word) {
			return "; " + l.cause
		}
	}
	return ""
}

// lostQuote finds a quote that was left open and so took a later value's opening
// quote for its end. Otherwise the command's last quote would get the blame.
func (p *parser) lostQuote(words *sentence) *SyntaxError {
	if strings.Count(p.statement.Text, "'")%2 == 0 {
		return nil
	}
	for _, t := range words.Terms {
		for i, v := range t.Values {
			at := spanOf(v.Pos, v.Raw)
			touchesNext := i+1 < len(t.Values) && t.Values[i+1].Pos.Offset == at.end
			endsInOpening := strings.HasSuffix(v.Raw, "('") && (t.unclosed() || len(t.Values) > 1)
			if v.quoted() && (touchesNext || endsInOpening) {
				return p.fail(at, "the quote is not closed: expected another ', or '' for a quote within the text")
			}
		}
	}
	return nil
}

func (p *parser) unknownVerb(first term) *SyntaxError {
	fault := p.fail(first.wordSpan(), "expected %s", either(verbs()))
	keyword := Attr(first.keyword())
	if keyword == "REPLACE" || slices.ContainsFunc(attributeTable, func(row attribute) bool { return row.name == keyword }) {
		fault.Problem += "; if this line goes on from the one before, end that one with +"
		return fault
	}
	return fault.suggest(first.Word, verbs())
}

// keywords lists the words that may follow the command's name.
func (p *parser) keywords() []string {
	var words []string
	if p.command.Verb == Display {
		words = append(words, "WHERE")
	}
	for _, each := range p.command.form.parameters(p.command.kinds) {
		if each.typ.shape == shapeFlag {
			words = append(words, each.spellings()...)
		} else {
			words = append(words, string(each.name))
		}
	}
	return words
}

// suggest adds the candidates that are nearest to a misspelt word, if any is near.
func (e *SyntaxError) suggest(word string, candidates []string) *SyntaxError {
	const longest = 32
	if len(word) < 2 || len(word) > longest || likelyCause(word) != "" {
		return e
	}
	word = upper(word)
	var nearest []string
	least := min(2, (len(word)+1)/3)
	for _, candidate := range candidates {
		d := editDistance(word, candidate, 2)
		if min(len(word), len(candidate)) >= 3 && (strings.HasPrefix(candidate, word) || strings.HasPrefix(word, candidate)) {
			d = min(d, 2, (len(word)+1)/3)
		}
		if d < least {
			nearest, least = nil, d
		}
		if d == least {
			nearest = append(nearest, candidate)
		}
	}
	if len(nearest) > 0 && len(nearest) <= mostOffered && least > 0 {
		e.Problem += DidYouMean(nearest)
	}
	return e
}
