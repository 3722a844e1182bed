package mqsc

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// parser checks one statement against the table.
type parser struct {
	statement Statement
	command   Command
	given     map[Attr]bool
	inFilter  bool
}

// Parse checks the statement. Its error is a *SyntaxError: the first, which leads to any others.
func (s Statement) Parse() (*Command, error) {
	p := parser{statement: s, given: map[Attr]bool{}}
	if err := p.parse(); err != nil {
		return nil, err
	}
	return &p.command, nil
}

func (p *parser) parse() *SyntaxError {
	s := p.statement
	if s.fault != "" {
		return s.errorAt(len(s.Text), s.fault)
	}
	if len(s.Text) > MaxCommandBytes {
		return s.errorAt(0, tooLong)
	}
	words, err := split(s.Text)
	if err != nil {
		return s.errorAt(0, Printable(head(err.Error(), 200)))
	}
	if fault := p.findCommand(words); fault != nil {
		return fault
	}
	p.command.kinds = p.command.form.kindsFor(words.Terms[2:])
	if fault := p.lostQuote(words); fault != nil {
		return fault
	}
	var faults []*SyntaxError
	for i, t := range words.Terms[1:] {
		var fault *SyntaxError
		switch {
		case t.unclosed():
			fault = p.unclosed(t, words.Stray)
		case i == 0:
			fault = p.name(t)
		default:
			fault = p.parameter(t)
		}
		p.inFilter = false
		if fault == nil {
			continue
		}
		// What follows a word that is not MQSC, such as a comment's, would only give false errors.
		faults = append(faults, fault)
		if t.unclosed() || likelyCause(t.Word) != "" || len(faults) == maxErrors {
			return joinErrors(faults)
		}
	}
	if words.Stray != nil {
		faults = append(faults, p.stray(words.Stray, "a keyword"))
	}
	if len(faults) > 0 {
		return joinErrors(faults)
	}
	return p.checkComplete()
}

// fail blames one stretch of the text.
func (p *parser) fail(at span, format string, args ...any) *SyntaxError {
	text := p.statement.Text
	where, word := "at the end", text[at.start:at.end]
	if word != "" {
		where = "at " + head(word, 80)
	}
	fault := p.statement.errorAt(at.start, Printable(where+": "+fmt.Sprintf(format, args...)+likelyCause(word)))
	fault.segment, fault.inFilter = tail(text[:at.end], 2048), p.inFilter
	fault.verb, fault.form, fault.kinds = p.command.Verb, p.command.form, p.command.kinds
	return fault
}

func (p *parser) end() span { return span{len(p.statement.Text), len(p.statement.Text)} }

// stray blames a token that fits nowhere or, if there is none, the end.
func (p *parser) stray(token *stray, expected string) *SyntaxError {
	switch {
	case token == nil:
		return p.fail(p.end(), "expected %s", expected)
	case token.isUnclosedQuote():
		return p.fail(spanOf(token.Pos, token.Raw), "the quote is not closed: expected another '")
	}
	return p.fail(spanOf(token.Pos, token.Raw), "expected %s", expected)
}

func (p *parser) unclosed(t term, token *stray) *SyntaxError {
	at := t.span()
	switch {
	case token == nil:
		return p.fail(at, "expected )")
	case token.isUnclosedQuote():
		return p.stray(token, "")
	}
	at.end = token.Pos.Offset + 1
	return p.fail(at, "expected ) before another (; a value that holds parentheses goes in quotes, as in CONNAME('host(1414)')")
}

// findCommand finds the form that the first two words name.
func (p *parser) findCommand(words *sentence) *SyntaxError {
	if len(words.Terms) == 0 {
		return p.stray(words.Stray, either(verbs()))
	}
	first := words.Terms[0]
	verb, ok := findVerb(first.keyword())
	if !ok {
		return p.unknownVerb(first)
	}
	p.command.Verb = verb
	expected := func() string { return fmt.Sprintf("%s after %s", either(nouns(verb)), verb) }
	switch {
	case first.Open:
		return p.fail(first.span(), "expected %s", expected())
	case len(words.Terms) == 1:
		return p.stray(words.Stray, expected())
	}
	f := findForm(verb, words.Terms[1].keyword())
	if f == nil {
		return p.fail(words.Terms[1].wordSpan(), "expected %s", expected()).suggest(words.Terms[1].Word, nouns(verb))
	}
	p.command.form, p.command.Noun = f, f.noun
	p.command.values, p.command.options = map[Attr]string{}, map[Attr]string{}
	return nil
}

func (p *parser) name(t term) *SyntaxError {
	f := p.command.form
	switch {
	case f.naming == unnamed && t.Open:
		return p.fail(t.span(), "expected no name after %s", f)
	case f.naming == unnamed:
		return nil
	case !t.Open && f.defaultName != "":
		p.command.Name = f.defaultName
		return nil
	case len(t.Values) == 0 || t.Values[0].text() == "":
		return p.fail(t.span(), "expected a name in parentheses, as in %s(NAME)", f)
	}
	allowGeneric := f.naming == generic || f.naming == exactOrAll && t.Values[0].text() == "*"
	if !allowGeneric && !f.nameType.wild && strings.HasSuffix(t.Values[0].text(), "*") {
		return p.fail(t.span(), "%s takes no generic name: expected one whole name", f)
	}
	var fault *SyntaxError
	p.command.Name, fault = p.value(t, string(f.noun), f.nameType, t.Values, allowGeneric)
	return fault
}

func (p *parser) parameter(t term) *SyntaxError {
	c := &p.command
	if c.Verb == Display && t.keyword() == "WHERE" {
		return p.where(t)
	}
	found, flagValue, fault := p.lookUp(t)
	if fault != nil {
		return fault
	}
	if p.given[found.name] && !found.typ.repeats {
		return p.fail(t.span(), "%s was already given: expected it only once", found.name)
	}
	p.given[found.name] = true
	if c.Verb == Display && !found.isOption {
		return p.request(t, found.attribute)
	}
	value := flagValue
	switch {
	case found.typ.shape == shapeFlag && t.Open:
		return p.fail(t.span(), "expected %s with no value", either(found.spellings()))
	case found.typ.shape == shapeFlag:
	case !t.Open:
		return p.fail(t.span(), "%s needs a value in parentheses: expected %s", found.name, found.typ)
	default:
		value, fault = p.value(t, string(found.name), found.typ, t.Values, false)
		if fault != nil {
			return fault
		}
	}
	if earlier := c.values[found.name]; earlier != "" {
		value = earlier + repeatMark + value
	}
	if found.isOption || found.name == c.form.typeAttr() {
		c.options[found.name] = value
	} else {
		c.values[found.name] = value
	}
	return nil
}

// lookUp finds a keyword in the table. For a flag it also returns the value that the spelling means.
func (p *parser) lookUp(t term) (parameter, string, *SyntaxError) {
	f, kinds, keyword := p.command.form, p.command.kinds, t.keyword()
	found, ok := f.parameter(kinds, Attr(keyword))
	flagValue := yes
	if !ok {
		found, ok = f.parameter(kinds, Attr(strings.TrimPrefix(keyword, "NO")))
		ok = ok && found.typ.shape == shapeFlag && slices.Contains(found.spellings(), keyword)
		flagValue = no
	}
	switch {
	case ok && (found.isOption || f.takes(found.attribute)):
		return found, flagValue, nil
	case ok:
		return found, "", p.fail(t.wordSpan(), "%s is read-only: expected an attribute that can be set", found.name)
	case len(f.parameters(kinds)) == 0:
		return found, "", p.fail(t.wordSpan(), "expected nothing more after %s", f)
	case len(kinds) < len(f.kinds):
		return found, "", p.fail(t.wordSpan(), "expected a keyword of %s with %s(%s)", f, f.typeAttr(), kinds[0]).suggest(keyword, p.keywords())
	}
	return found, "", p.fail(t.wordSpan(), "expected a keyword of %s", f).suggest(keyword, p.keywords())
}

// request takes an attribute that DISPLAY is to show, and perhaps to select by.
func (p *parser) request(t term, row *attribute) *SyntaxError {
	c := &p.command
	if !t.Open {
		c.requested = append(c.requested, row.name)
		return nil
	}
	if !slices.Contains(c.form.selectors, row.name) {
		return p.fail(t.span(), "expected %s with no value; to choose by its value, write WHERE(%[1]s EQ value)", row.name)
	}
	typ := row.typ
	if typ.shape == shapeChoice {
		typ.words = append(slices.Clone(typ.words), "ALL")
	}
	value, fault := p.value(t, string(row.name), typ, t.Values, typ.isString())
	if typ.shape == shapeChoice && value == "ALL" {
		value = "*"
	}
	c.values[row.name] = value
	return fault
}

var barePattern = regexp.MustCompile(`^[A-Za-z0-9./_%*+]*$`)

// value checks what stands in the parentheses of t, and returns it in canonical form.
func (p *parser) value(t term, label string, typ valueType, values []value, allowGeneric bool) (string, *SyntaxError) {
	refuse := func(advice string) (string, *SyntaxError) {
		at := t.span()
		if typ.secret {
			at = t.wordSpan()
		}
		return "", p.fail(at, "%s must be %s%s", label, typ, advice)
	}
	switch {
	case len(values) == 0 && typ.isString():
		return "", nil
	case len(values) > 1 && typ.several:
	case len(values) > 1 && typ.shape == shapeText:
		return refuse("; put text that holds blanks or commas in single quotes")
	case len(values) == 0, len(values) > 1 && typ.shape != shapeList:
		return refuse("")
	}
	var items []string
	for _, v := range values {
		text, star := v.text(), ""
		if prefix, ok := strings.CutSuffix(text, "*"); ok && allowGeneric {
			text, star, typ.valid = prefix, "*", nil
		}
		if strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || isControl(r) }) {
			return refuse(", with no control characters")
		}
		item, ok := typ.canonical(text, v.quoted())
		switch {
		case !ok && allowGeneric:
			return refuse(", which may end in one *")
		case !ok:
			_, fault := refuse("")
			return "", fault.suggest(text, typ.words)
		case typ.isString() && !v.quoted() && !barePattern.MatchString(v.Raw):
			return refuse("; put text that holds more than letters, digits and . / _ % in single quotes")
		}
		if item+star != "" || typ.several {
			items = append(items, item+star)
		}
	}
	joined := strings.Join(items, ",")
	if typ.several && utf8.RuneCountInString(joined) > typ.max {
		return refuse("")
	}
	return joined, nil
}

// checkComplete checks what can only be known once every word has been read.
func (p *parser) checkComplete() *SyntaxError {
	c := &p.command
	if attr := c.form.typeAttr(); attr != "" && c.Verb == Define && len(c.kinds) > 1 {
		return p.fail(p.end(), "expected %s, which must be %s", attr, schemas[c.kinds[0]].byName[attr].typ)
	}
	for _, set := range c.form.needs {
		var spelt []string
		given := 0
		for _, attr := range set {
			found, _ := c.form.parameter(nil, attr)
			spelt = append(spelt, found.syntax())
			if c.options[attr] != "" {
				given++
			}
		}
		if given == 0 {
			return p.fail(p.end(), "expected %s", either(spelt))
		} else if given > 1 {
			return p.fail(p.end(), "expected only one of %s", either(spelt))
		}
	}
	if c.filter != nil {
		if _, selects := c.values[c.filter.attr]; selects {
			p.inFilter = true
			return p.fail(c.filter.at, "%s already selects: expected another attribute", c.filter.attr)
		}
	}
	return nil
}
