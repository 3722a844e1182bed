package mqsc

import (
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar is flat and accepts any text, finished or not. The table decides
// what is right, which lets errors speak of commands and not of grammar rules,
// and lets completion read half a line.
type (
	sentence struct {
		Terms []term `parser:"@@*"`
		// Stray is the first token that fits nowhere.
		Stray *stray `parser:"@@?"`
	}
	term struct {
		Pos    lexer.Position
		Word   string  `parser:"@Word"`
		Open   bool    `parser:"( @Open"`
		Values []value `parser:"  @@*"`
		Close  *closer `parser:"  @@? )?"`
	}
	value struct {
		Pos lexer.Position
		Raw string
	}
	closer struct{ Pos lexer.Position }
	stray  struct {
		Pos lexer.Position
		Raw string `parser:"@(Open | Close | String | Unclosed)"`
	}
)

// Parse takes a Word or a String. Values and closers are most of a command, so they are read without reflection.
func (v *value) Parse(tokens *lexer.PeekingLexer) error {
	if next := tokens.Peek(); next.Type != wordToken && next.Type != stringToken {
		return participle.NextMatch
	}
	token := tokens.Next()
	v.Pos, v.Raw = token.Pos, token.Value
	return nil
}

// Parse takes a Close.
func (c *closer) Parse(tokens *lexer.PeekingLexer) error {
	if tokens.Peek().Type != closeToken {
		return participle.NextMatch
	}
	c.Pos = tokens.Next().Pos
	return nil
}

var grammar = participle.MustBuild[sentence](participle.Lexer(tokens{}))

func split(text string) (*sentence, error) {
	return grammar.ParseString("", text, participle.AllowTrailing(true))
}

// upper folds ASCII only, so that no other letter can turn into part of a keyword or name.
func upper(s string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' {
			return r - 'a' + 'A'
		}
		return r
	}, s)
}

func (t term) keyword() string { return upper(t.Word) }

func (t term) unclosed() bool { return t.Open && t.Close == nil }

// span is a stretch of a statement's text.
type span struct{ start, end int }

func spanOf(pos lexer.Position, raw string) span { return span{pos.Offset, pos.Offset + len(raw)} }

func (t term) wordSpan() span { return spanOf(t.Pos, t.Word) }

func (t term) span() span {
	s := t.wordSpan()
	if t.Close != nil {
		s.end = t.Close.Pos.Offset + 1
	} else if n := len(t.Values); n > 0 {
		s.end = spanOf(t.Values[n-1].Pos, t.Values[n-1].Raw).end
	}
	return s
}

func (v value) quoted() bool { return strings.HasPrefix(v.Raw, "'") }

// text returns what the value means: folded if bare, exact if quoted. Trailing blanks never count.
func (v value) text() string {
	if !v.quoted() {
		return upper(v.Raw)
	}
	return strings.TrimRight(strings.ReplaceAll(v.Raw[1:len(v.Raw)-1], "''", "'"), " ")
}

func (s *stray) isUnclosedQuote() bool { return strings.Count(s.Raw, "'")%2 == 1 }
