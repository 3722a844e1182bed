package mqsc

import (
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// maxTokens bounds the words, values and parentheses of one command. The longest
// valid command has about a thousand, and the grammar spends microseconds on each.
const maxTokens = 4096

const (
	wordToken lexer.TokenType = iota + 1
	openToken
	closeToken
	stringToken
	unclosedToken
)

const separators = " \t\n\f\r,"

// tokens defines the grammar's lexer. It is written out because regular expressions would cost most of a command's time.
type tokens struct{}

func (tokens) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{
		"EOF": lexer.EOF, "Word": wordToken, "Open": openToken, "Close": closeToken, "String": stringToken, "Unclosed": unclosedToken,
	}
}

func (t tokens) Lex(name string, r io.Reader) (lexer.Lexer, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return t.LexString(name, string(text))
}

func (tokens) LexString(_, text string) (lexer.Lexer, error) { return &scanner{text: text}, nil }

type scanner struct {
	text          string
	offset, count int
}

func (s *scanner) Next() (lexer.Token, error) {
	rest := strings.TrimLeft(s.text[s.offset:], separators)
	pos := lexer.Position{Offset: len(s.text) - len(rest)}
	if rest == "" {
		return lexer.EOFToken(pos), nil
	}
	s.count++
	if s.count > maxTokens {
		return lexer.Token{}, fmt.Errorf("the command has more than the limit of %d words and parentheses", maxTokens)
	}
	kind, length := firstToken(rest)
	s.offset = pos.Offset + length
	return lexer.Token{Type: kind, Value: rest[:length], Pos: pos}, nil
}

func firstToken(text string) (kind lexer.TokenType, length int) {
	switch text[0] {
	case '(':
		return openToken, 1
	case ')':
		return closeToken, 1
	case '\'':
		for i := 1; i < len(text); i++ {
			if strings.HasPrefix(text[i:], "''") {
				i++
			} else if text[i] == '\'' {
				return stringToken, i + 1
			}
		}
		return unclosedToken, len(text)
	}
	if end := strings.IndexAny(text, separators+"()'"); end >= 0 {
		return wordToken, end
	}
	return wordToken, len(text)
}
