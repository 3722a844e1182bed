package selector

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// longestLiteral bounds the strings in a composed selector. A longer value is found by its start.
const longestLiteral = 1 << 10

var (
	plainName   = regexp.MustCompile(`^[A-Za-z_$][A-Za-z0-9_$]*$`)
	likeEscapes = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")
)

// Spelling writes a value of a type that JMS lacks as a converting selector reads it: a UUID in
// its usual form, bytes in hex after 0x, and any other type as the bytes of its encoding.
func Spelling(v codec.Value) string {
	if u, ok := v.UUID(); ok {
		return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
	}
	if b, ok := v.Binary(); ok {
		v = b
	}
	return fmt.Sprintf("0x%x", []byte(v))
}

// ForProperty returns a selector for the messages whose application property has this value, or "" if none can say that.
func ForProperty(name string, v codec.Value) string {
	if _, isHeader := headers[name]; isHeader || strings.HasPrefix(name, "m.") {
		return ""
	}
	return compose(name, decode(v))
}

// ForAnnotation is ForProperty for a message annotation.
func ForAnnotation(key string, v codec.Value) string { return compose("m."+key, decode(v)) }

// ForText is ForProperty for a name, of a header or not, whose value is a string.
func ForText(name, value string) string { return compose(name, text([]byte(value))) }

// ForHeader returns the value that a header such as JMSMessageID has in a message, and a selector for those that have the same.
// Both are blank if it has none.
func ForHeader(name string, m *Subject) (spelt, selector string) {
	switch v := headers[name].read(m); v.kind {
	case kindText:
		return string(v.text), compose(name, v)
	case kindInt:
		return strconv.FormatInt(v.bits, 10), compose(name, v)
	}
	return "", ""
}

func compose(name string, v value) string {
	if name == "" || len(name) > longestLiteral || !utf8.ValidString(name) {
		return ""
	}
	if !plainName.MatchString(name) || keywords[strings.ToUpper(name)] {
		name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	switch {
	case v.kind == kindBool:
		return name + " = " + strings.ToUpper(strconv.FormatBool(v.bits == 1))
	case v.kind == kindInt:
		return name + " = " + strconv.FormatInt(v.bits, 10)
	case v.kind == kindFloat && !math.IsNaN(v.float()) && !math.IsInf(v.float(), 0):
		return name + " = " + strconv.FormatFloat(v.float(), 'g', -1, 64)
	case v.kind == kindOther && len(v.text) <= longestLiteral:
		return convertPrefix + ":" + name + " = " + stringLiteral(Spelling(v.text))
	case v.kind != kindText || !utf8.Valid(v.text):
		return ""
	case len(v.text) > longestLiteral:
		start := strings.ToValidUTF8(string(v.text[:longestLiteral]), "")
		return name + " LIKE " + stringLiteral(likeEscapes.Replace(start)+"%") + " ESCAPE '!'"
	}
	return name + " = " + stringLiteral(string(v.text))
}

func stringLiteral(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
