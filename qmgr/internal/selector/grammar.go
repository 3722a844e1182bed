package selector

import (
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar, loosest binding first. Chains of operators are lists and not
// recursions, and the next token always decides, so nothing is parsed twice.
type (
	disjunction struct {
		Terms []*conjunction `parser:"@@ ('OR' @@)*"`
	}
	conjunction struct {
		Factors []*negation `parser:"@@ ('AND' @@)*"`
	}
	negation struct {
		Pos       lexer.Position
		Nots      []string   `parser:"@'NOT'*"`
		Predicate *predicate `parser:"@@"`
	}
	predicate struct {
		Left     *sum        `parser:"@@"`
		Operator string      `parser:"( @('=' | '<>' | '<' | '<=' | '>' | '>=')"`
		Right    *sum        `parser:"  @@"`
		Null     *nullTest   `parser:"| @@"`
		Not      bool        `parser:"| @'NOT'"`
		Negated  *membership `parser:"  @@"`
		Plain    *membership `parser:"| @@ )?"`
	}
	nullTest struct {
		Not bool `parser:"'IS' @'NOT'? 'NULL'"`
	}
	membership struct {
		Low     *sum       `parser:"  'BETWEEN' @@"`
		High    *sum       `parser:"  'AND' @@"`
		Set     []string   `parser:"| 'IN' '(' @String (',' @String)* ')'"`
		Pattern *quotation `parser:"| 'LIKE' @@"`
		Escape  *quotation `parser:"  ('ESCAPE' @@)?"`
	}
	quotation struct {
		Pos  lexer.Position
		Text string `parser:"@String"`
	}
	sum struct {
		First *product `parser:"@@"`
		Rest  []addend `parser:"@@*"`
	}
	addend struct {
		Operator string   `parser:"@('+' | '-')"`
		Product  *product `parser:"@@"`
	}
	product struct {
		First *signed      `parser:"@@"`
		Rest  []multiplier `parser:"@@*"`
	}
	multiplier struct {
		Operator string  `parser:"@('*' | '/')"`
		Signed   *signed `parser:"@@"`
	}
	signed struct {
		Pos     lexer.Position
		Signs   []string     `parser:"@('+' | '-')*"`
		Name    string       `parser:"( @(Name | QuotedName)"`
		Text    string       `parser:"| @String"`
		Number  string       `parser:"| @Number"`
		Keyword string       `parser:"| @('TRUE' | 'FALSE' | 'NULL')"`
		Nested  *disjunction `parser:"| '(' @@ ')' )"`
	}
)

var keywords = map[string]bool{
	"NOT": true, "AND": true, "OR": true, "BETWEEN": true, "LIKE": true, "ESCAPE": true,
	"IN": true, "IS": true, "TRUE": true, "FALSE": true, "NULL": true,
}

var (
	plainLexer  = newLexer("")
	hyphenLexer = newLexer(`\-`)
	symbols     = plainLexer.Symbols()
	parser      = participle.MustBuild[disjunction](participle.Lexer(plainLexer), participle.UseLookahead(0))
)

func newLexer(alsoInNames string) *lexer.StatefulDefinition {
	return lexer.MustSimple([]lexer.SimpleRule{
		{Name: "space", Pattern: `\s+`},
		{Name: "Operator", Pattern: `<>|<=|>=|[-+*/=<>(),]`},
		{Name: "Name", Pattern: `[\pL_$][\pL\pM\pN_$` + alsoInNames + `]*`},
		{Name: "Number", Pattern: `0[xX][0-9a-fA-F]+[lL]?|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[lLfFdD]?`},
		{Name: "String", Pattern: `'(?:[^']|'')*'`},
		{Name: "QuotedName", Pattern: `"(?:[^"]|"")+"`},
		{Name: "Stray", Pattern: `!=|.`},
		{Name: "Keyword", Pattern: `[^\s\S]`}, // matches nothing: tokenFilter picks the keywords out of the names
	})
}

func parse(text string, d dialect) (*disjunction, error) {
	definition := plainLexer
	if d.hyphens {
		definition = hyphenLexer
	}
	source, err := definition.LexString("", text)
	if err != nil {
		return nil, err
	}
	tokens, err := lexer.Upgrade(&tokenFilter{source: source})
	if err != nil {
		return nil, err
	}
	return parser.ParseFromLexer(tokens)
}

// tokenFilter sits between the lexer and the parser. It marks the keywords, and
// refuses nesting so deep that the parser could overflow the stack.
type tokenFilter struct {
	source   lexer.Lexer
	previous lexer.Token
	depth    int
}

func (s *tokenFilter) Next() (lexer.Token, error) {
	token, err := s.source.Next()
	if err != nil {
		return token, err
	}
	switch {
	case token.Value == "(":
		s.depth++
		if s.depth > maxDepth {
			return token, mistake(token.Pos, "parentheses are nested more than %d levels deep", maxDepth)
		}
	case token.Value == ")":
		s.depth--
	case token.Type == symbols["Stray"]:
		return token, unexpectedToken(token)
	case token.Type == symbols["String"] && strings.EqualFold(s.previous.Value, "XPATH"):
		return token, mistake(s.previous.Pos, "XPATH is not supported, since selectors do not read the body; select on a property")
	case token.Type == symbols["Name"]:
		// The upper case of some letters outside ASCII is in ASCII. Comparing lengths keeps those from spelling a keyword.
		if word := strings.ToUpper(token.Value); keywords[word] && len(word) == len(token.Value) {
			token.Type, token.Value = symbols["Keyword"], word
		}
	}
	s.previous = token
	return token, nil
}

func unexpectedToken(token lexer.Token) error {
	switch token.Value {
	case "'":
		return mistake(token.Pos, "the string has no closing quote")
	case `"`:
		return mistake(token.Pos, "the quoted name is empty or has no closing quote")
	case "!=":
		return mistake(token.Pos, `"!=" is not an operator; write <>`)
	}
	return mistake(token.Pos, "%q is not expected here", token.Value)
}

// unquote strips the quotes from a string or a quoted name, in which a doubled quote stands for one.
func unquote(token string) string {
	quote := token[:1]
	return strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote)
}
