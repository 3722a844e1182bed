package web

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// A name or a value is bare, or in double quotes with backslash escapes.
const propertyWord = `[ \t]*("(?:[^"\\]|\\.)*"|[^";,]*?)[ \t]*`

var (
	propertyPattern = regexp.MustCompile(`^` + propertyWord + `;` + propertyWord + `(?:;[ \t]*([A-Za-z]+)[ \t]*)?(?:,|$)`)
	bareName        = regexp.MustCompile(`^[A-Za-z0-9_.$-]+$`)
)

// parseProperties turns "name;value;type, ..." into an application-properties section.
func parseProperties(list string) ([]byte, error) {
	section, seen := codec.Map(codec.Describe(nil, codec.ApplicationProperties)), map[string]bool{}
	for list != "" {
		found := propertyPattern.FindStringSubmatch(list)
		if found == nil {
			return nil, failf(http.StatusBadRequest, `%s must be a list of name;value;type, and at %.60q it is not; put a value that holds , ; or " in double quotes`, propertiesHeader, list)
		}
		name, nameOK := unquote(found[1])
		text, textOK := unquote(found[2])
		kind := cmp.Or(strings.ToLower(found[3]), "string")
		value := propertyValue(text, kind)
		switch {
		case !nameOK || !textOK || name == "":
			return nil, failf(http.StatusBadRequest, "in %s, %.60q needs a name, UTF-8 text and valid escapes", propertiesHeader, found[0])
		case seen[name]:
			return nil, failf(http.StatusBadRequest, "%s gives the property %.60q twice", propertiesHeader, name)
		case value == nil:
			return nil, failf(http.StatusBadRequest, "in %s, %.60q is no value of type %.20s; the types are string, boolean, byte, short, integer, long, float and double", propertiesHeader, text, kind)
		}
		section, seen[name], list = section.String(name).Value(value), true, list[len(found[0]):]
	}
	return section.Done(), nil
}

func unquote(word string) (string, bool) {
	if !strings.HasPrefix(word, `"`) {
		return word, utf8.ValidString(word)
	}
	text, err := strconv.Unquote(word)
	return text, err == nil && utf8.ValidString(word) && utf8.ValidString(text)
}

var integerTypes = map[string]struct {
	code  byte
	bytes int
}{"byte": {codeByte, 1}, "short": {codeShort, 2}, "integer": {codeInt, 4}, "long": {codeLong, 8}}

// propertyValue returns nil unless the text is a value of that type.
func propertyValue(text, kind string) codec.Value {
	switch kind {
	case "string":
		return appendSized(nil, codeString, []byte(text))
	case "boolean":
		return map[string]codec.Value{"true": {codeTrue}, "false": {codeFalse}}[strings.ToLower(text)]
	case "float":
		if f, err := strconv.ParseFloat(text, 32); err == nil {
			return binary.BigEndian.AppendUint32([]byte{codeFloat}, math.Float32bits(float32(f)))
		}
	case "double":
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return binary.BigEndian.AppendUint64([]byte{codeDouble}, math.Float64bits(f))
		}
	}
	if integer, ok := integerTypes[kind]; ok {
		if n, err := strconv.ParseInt(text, 10, 8*integer.bytes); err == nil {
			return append([]byte{integer.code}, binary.BigEndian.AppendUint64(nil, uint64(n))[8-integer.bytes:]...)
		}
	}
	return nil
}

// formatProperties writes a map of application properties as parseProperties reads them. A null is left out.
func formatProperties(properties codec.Value) string {
	var list []string
	for key, value := range properties.Entries() {
		name, _ := key.Text()
		if len(name) == 0 || value.IsNull() {
			continue
		}
		if !bareName.Match(name) {
			name = strconv.AppendQuoteToASCII(nil, string(name))
		}
		list = append(list, string(name)+";"+formatProperty(value))
	}
	return strings.Join(list, ",")
}

// formatProperty gives a type that the header has no name for as the nearest that it has.
func formatProperty(v codec.Value) string {
	if n, ok := v.Int(); ok {
		kind := map[byte]string{codeByte: "byte", codeShort: "short", codeInt: "integer", codeSmallInt: "integer"}[v[0]]
		return fmt.Sprintf("%d;%s", n, cmp.Or(kind, "long"))
	}
	if f, ok := v.Float(); ok && v[0] == codeFloat {
		return fmt.Sprintf("%v;float", float32(f))
	} else if ok {
		return fmt.Sprintf("%v;double", f)
	}
	if b, ok := v.Bool(); ok {
		return fmt.Sprintf("%t;boolean", b)
	}
	if t, ok := v.Time(); ok {
		return fmt.Sprintf("%d;long", t.UnixMilli())
	}
	var text string
	if n, ok := v.Uint(); ok && n <= math.MaxInt64 {
		return fmt.Sprintf("%d;long", n)
	} else if ok {
		text = strconv.FormatUint(n, 10)
	} else if s, ok := v.Text(); ok {
		text = string(s)
	} else if u, ok := v.UUID(); ok {
		text = formatUUID(u)
	} else if b, ok := v.Binary(); ok {
		text = hex.EncodeToString(b)
	} else {
		text = hex.EncodeToString(v)
	}
	return strconv.QuoteToASCII(text) + ";string"
}
