package mqsc

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Parts is a command that a program gives piece by piece. Keywords may be in either case; names and values are exact.
type Parts struct {
	Verb, Noun, Name string
	Parameters       []Part
	// Show lists the attributes that a DISPLAY asks for.
	Show []string
}

// Part is a keyword with its value, or its list of values. A flag's value is
// YES or NO, and WHERE's is one text such as "CURDEPTH GT 0".
type Part struct {
	Keyword string
	Values  []string
}

var (
	keywordPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,31}$`)
	wherePattern   = regexp.MustCompile(`^(?s) *([A-Za-z0-9]+) +([A-Za-z]+) +(.*?) *$`)
)

// Text writes the command as the Text of a Statement, which has yet to be parsed.
// Each keyword is one word and each value is quoted, so no piece can become another.
func (p Parts) Text() (string, error) {
	keywords := append([]string{p.Verb, p.Noun}, p.Show...)
	for _, part := range p.Parameters {
		keywords = append(keywords, part.Keyword)
	}
	for _, keyword := range keywords {
		if !keywordPattern.MatchString(keyword) {
			return "", fmt.Errorf("%.60q is not a keyword: the command, its qualifier and each parameter's name must be one word", keyword)
		}
	}
	verb, _ := findVerb(upper(p.Verb))
	if verb != Display && len(p.Show) > 0 {
		return "", fmt.Errorf("only %s can be asked to show attributes", Display)
	}
	words := []string{upper(p.Verb), upper(p.Noun)}
	if p.Name != "" {
		words[1] += "(" + quotePart(p.Name) + ")"
	}
	f := findForm(verb, upper(p.Noun))
	for _, part := range p.Parameters {
		word, err := part.text(f)
		if err != nil {
			return "", err
		}
		words = append(words, word)
	}
	for _, attr := range p.Show {
		words = append(words, upper(attr))
	}
	return strings.Join(words, " "), nil
}

// text leaves a keyword or a form that is unknown for the parser to report.
func (p Part) text(f *form) (string, error) {
	keyword, single := upper(p.Keyword), strings.Join(p.Values, ",")
	if keyword == "WHERE" {
		found := wherePattern.FindStringSubmatch(single)
		if found == nil {
			return "", fmt.Errorf("%s must be an attribute, an operator and a value, as in CURDEPTH GT 0", p.Keyword)
		}
		value := found[3]
		if len(value) > 1 && value[0] == '\'' && value[len(value)-1] == '\'' {
			value = strings.ReplaceAll(value[1:len(value)-1], "''", "'")
		}
		return fmt.Sprintf("WHERE(%s %s %s)", found[1], found[2], quotePart(value)), nil
	}
	if spellings := flagSpellings(f, keyword); spellings != nil {
		switch upper(single) {
		case yes:
			return keyword, nil
		case no: // the opposite, if there is one
			return strings.Join(slices.DeleteFunc(spellings, func(s string) bool { return s == keyword }), ""), nil
		}
		return "", fmt.Errorf("%s must be yes or no", p.Keyword)
	}
	quoted := make([]string, len(p.Values))
	for i, value := range p.Values {
		quoted[i] = quotePart(value)
	}
	return keyword + "(" + strings.Join(quoted, ",") + ")", nil
}

// flagSpellings returns the ways to write the flag that keyword is one of, or nil if it is no flag.
func flagSpellings(f *form, keyword string) []string {
	if f == nil {
		return nil
	}
	for _, name := range []string{keyword, strings.TrimPrefix(keyword, "NO")} {
		if found, ok := f.parameter(f.kinds, Attr(name)); ok {
			if found.typ.shape == shapeFlag && slices.Contains(found.spellings(), keyword) {
				return found.spellings()
			}
			break
		}
	}
	return nil
}

func quotePart(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }
