// Package selector compiles and evaluates JMS message selectors.
//
// A selector is compiled once and never changes afterwards. It reads a message
// in place, and selects it only if the condition is TRUE: FALSE and UNKNOWN
// both pass it over. Evaluation cannot fail. Only parentheses deepen the tree,
// so their limit bounds the stack, and each operator takes time linear in its
// operands.
package selector

import (
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/siding-mq/siding/qmgr/internal/message"
)

// MaxBytes is the length of the longest selector.
const MaxBytes = 64 << 10

// maxDepth is how deeply parentheses may nest.
const maxDepth = 200

// Selector is a compiled selector. It is safe for concurrent use.
type Selector struct {
	text       string
	condition  node
	equalities []Equality
}

// Subject is a message as a selector sees it. The fields after Message are the
// values in effect, which win over those in the message's own header.
type Subject struct {
	Message    message.Message
	Priority   int
	Persistent bool
	Expiry     int64 // Unix milliseconds; 0 is never
	Size       int
	Address    string
	Origin     message.Origin
	// Dead is the note of a dead letter, if it has been read.
	Dead *message.Dead
}

// Compile compiles a selector. Blank text is no selector, and gives nil.
func Compile(text string) (*Selector, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the selector is %d bytes long and the limit is %d KiB; shorten it", len(text), MaxBytes>>10)
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	body, dialect := cutPrefixes(text)
	tree, err := parse(body, dialect)
	if err != nil {
		return nil, withPosition(err)
	}
	c := compiler{dialect: dialect}
	condition := c.expect(c.disjunction(tree), kindBool)
	if c.err != nil {
		return nil, withPosition(c.err)
	}
	return &Selector{text: text, condition: condition, equalities: condition.appendEqualities(nil)}, nil
}

// Matches reports whether the selector selects m. A nil selector selects everything.
func (s *Selector) Matches(m *Subject) bool {
	return s == nil || s.condition.test(m) == yes
}

// String returns the text that the selector was compiled from.
func (s *Selector) String() string {
	if s == nil {
		return ""
	}
	return s.text
}

const convertPrefix = "convert_string_expressions"

// dialect holds the extensions that Artemis turns on with a prefix.
type dialect struct {
	convertStrings bool
	hyphens        bool
}

// cutPrefixes blanks the prefixes rather than removing them, so that positions stay true.
func cutPrefixes(text string) (string, dialect) {
	var d dialect
	rest := strings.TrimLeft(text, " ")
	for {
		prefix, after, found := strings.Cut(rest, ":")
		switch {
		case found && prefix == convertPrefix:
			d.convertStrings = true
		case found && prefix == "hyphenated_props":
			d.hyphens = true
		default:
			return strings.Repeat(" ", len(text)-len(rest)) + rest, d
		}
		rest = after
	}
}

func mistake(at lexer.Position, format string, args ...any) error {
	return participle.Errorf(at, format, args...)
}

// withPosition turns an error of the lexer, the parser or the compiler into
// one for the user, which says where the mistake is.
func withPosition(err error) error {
	var positioned participle.Error
	if !errors.As(err, &positioned) {
		return err
	}
	what := positioned.Message()
	var unexpected *participle.UnexpectedTokenError
	if errors.As(err, &unexpected) {
		what = fmt.Sprintf("%.40q is not expected here", unexpected.Unexpected.Value)
		if unexpected.Unexpected.EOF() {
			what = "it ends before the condition is complete"
		}
	}
	at := positioned.Position()
	if at.Line > 1 {
		return fmt.Errorf("the selector is wrong at line %d, position %d: %s", at.Line, at.Column, what)
	}
	return fmt.Errorf("the selector is wrong at position %d: %s", at.Column, what)
}
