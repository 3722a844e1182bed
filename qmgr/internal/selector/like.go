package selector

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// maxSearch is how many characters may lie between two % signs if one of them
// is _. Such a run is found with one bit of state for each of its characters.
const maxSearch = 256

// anyCharacter stands for _ in a run.
const anyCharacter rune = -1

// pattern is a LIKE pattern, cut at each %. Taking the earliest match of each
// run never spoils a later one, so matching reads the text once and never backs up.
type pattern struct {
	head   []rune
	open   bool // there is a %
	middle []search
	tail   []rune
}

func compilePattern(source, escapeClause *quotation) (*pattern, error) {
	escape := anyCharacter
	if escapeClause != nil {
		characters := []rune(unquote(escapeClause.Text))
		if len(characters) != 1 {
			return nil, mistake(escapeClause.Pos, "ESCAPE takes exactly one character")
		}
		escape = characters[0]
	}
	runs, complete := cutRuns(unquote(source.Text), escape)
	if !complete {
		return nil, mistake(source.Pos, "the pattern ends with its escape character; double it to match it")
	}
	if len(runs) == 1 {
		return &pattern{head: runs[0]}, nil
	}
	p := &pattern{head: runs[0], open: true, tail: runs[len(runs)-1]}
	for _, run := range runs[1 : len(runs)-1] {
		switch {
		case !slices.Contains(run, anyCharacter):
			p.middle = append(p.middle, search{literal: []byte(string(run))})
		case len(run) <= maxSearch:
			p.middle = append(p.middle, wildSearch(run))
		default:
			return nil, mistake(source.Pos, "a part of the pattern that holds _ and lies between two %% is longer than %d characters", maxSearch)
		}
	}
	return p, nil
}

func cutRuns(source string, escape rune) (runs [][]rune, complete bool) {
	var run []rune
	escaped := false
	for _, r := range source {
		switch {
		case escaped:
			run, escaped = append(run, r), false
		case r == escape:
			escaped = true
		case r == '%':
			runs, run = append(runs, run), nil
		case r == '_':
			run = append(run, anyCharacter)
		default:
			run = append(run, r)
		}
	}
	return append(runs, run), !escaped
}

func (p *pattern) matches(text []byte) bool {
	for _, want := range p.head {
		r, size := utf8.DecodeRune(text)
		if size == 0 || want != r && want != anyCharacter {
			return false
		}
		text = text[size:]
	}
	for _, want := range slices.Backward(p.tail) {
		r, size := utf8.DecodeLastRune(text)
		if size == 0 || want != r && want != anyCharacter {
			return false
		}
		text = text[:len(text)-size]
	}
	for i := range p.middle {
		var found bool
		if text, found = p.middle[i].after(text); !found {
			return false
		}
	}
	return p.open || len(text) == 0
}

// positions has a bit for each character of a run.
type positions [maxSearch / 64]uint64

// search finds a run anywhere in a text: a literal one directly, one with _ by the shift-and method.
type search struct {
	literal []byte

	length int
	wild   positions
	fixed  map[rune]positions
}

func wildSearch(run []rune) search {
	s := search{length: len(run), fixed: map[rune]positions{}}
	for i, r := range run {
		at := s.fixed[r]
		at[i/64] |= 1 << (i % 64)
		s.fixed[r] = at
	}
	s.wild = s.fixed[anyCharacter]
	return s
}

// after returns what follows the run's first match.
func (s *search) after(text []byte) (rest []byte, found bool) {
	if s.fixed == nil {
		_, rest, found = bytes.Cut(text, s.literal)
		return rest, found
	}
	var matched positions // bit i: the run's first i+1 characters match those just read
	last := s.length - 1
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		text = text[size:]
		fits, carry := s.fixed[r], uint64(1)
		for i, word := range matched {
			matched[i], carry = (word<<1|carry)&(fits[i]|s.wild[i]), word>>63
		}
		if matched[last/64]>>(last%64)&1 != 0 {
			return text, true
		}
	}
	return nil, false
}
