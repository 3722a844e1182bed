package mqsc

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

type shape int

const (
	shapeText   shape = iota // any text, up to max characters
	shapeName                // an object's name
	shapeNumber              // min to max, or one of words
	shapeChoice              // one of words
	shapeList                // several of words
	shapeFlag                // a bare word, negated by NO in front
)

// valueType says what an attribute may hold.
type valueType struct {
	shape    shape
	min, max int
	words    []string
	// item is the type of each value of a list that is not of words.
	item *valueType
	// several lets a text be written as a list, which is joined with commas.
	several bool
	// repeats lets a keyword be given again. Its values are joined with repeatMark.
	repeats bool
	// rare attributes are shown and dumped only when they are set or asked for.
	rare bool
	// long allows the names that only Siding has: quoted, with hyphens, commas, blanks and colons, and up to maxLongName characters.
	long bool
	// topic makes a long name, in quotes, any topic string.
	topic bool
	// wild names are patterns, in which a final * is a word like any other.
	wild bool
	// insert names may hold NameInsert.
	insert bool
	// secret values are stored but never shown.
	secret bool
	// valid narrows a text or a long name, and about describes what is left.
	valid func(string) bool
	about string
	// live says where completion finds existing values.
	live []source
}

// source is one attribute of the records that a DISPLAY command shows.
type source struct {
	display string
	attr    Attr
}

const (
	most        = 999999999
	maxMessage  = 100 << 20
	maxLongName = 255
	repeatMark  = ";"
)

func number(least, greatest int, words ...string) valueType {
	return valueType{shape: shapeNumber, min: least, max: greatest, words: words}
}
func choice(words ...string) valueType { return valueType{shape: shapeChoice, words: words} }
func listOf(words ...string) valueType { return valueType{shape: shapeList, words: words} }
func listOfEach(item valueType) valueType {
	return valueType{shape: shapeList, item: &item, live: item.live}
}
func rare(t valueType) valueType {
	t.rare = true
	return t
}
func text(length int) valueType   { return valueType{shape: shapeText, max: length} }
func secret(length int) valueType { return valueType{shape: shapeText, max: length, secret: true} }
func name(length int, live ...source) valueType {
	return valueType{shape: shapeName, max: length, live: live}
}

var (
	flag     = valueType{shape: shapeFlag, words: []string{yes, no}}
	count    = number(0, most)
	digit    = number(0, 9)
	yesNo    = choice(yes, no)
	enabled  = choice("ENABLED", "DISABLED")
	onOff    = choice("ON", "OFF")
	ownLevel = choice("QMGR", "OFF", "LOW", "MEDIUM", "HIGH")
	ownOnOff = choice("QMGR", "ON", "OFF")
	date     = text(10)
	clock    = text(8)

	objectName   = name(48)
	queueName    = valueType{shape: shapeName, max: 48, long: true, valid: hasClearEnds, live: []source{{"DISPLAY QUEUE(*)", "QUEUE"}}}
	anyQueueName = valueType{shape: shapeName, max: 48, long: true, valid: hasClearEnds, live: []source{{"DISPLAY QUEUE(*) CLUSINFO", "QUEUE"}}}
	channelName  = valueType{shape: shapeName, max: 20, insert: true, live: []source{{"DISPLAY CHANNEL(*)", "CHANNEL"}, {"DISPLAY CLUSQMGR(*)", "CHANNEL"}}}
	namelistName = name(48, source{"DISPLAY NAMELIST(*)", "NAMELIST"})
	listenerName = name(48, source{"DISPLAY LISTENER(*)", "LISTENER"})
	clusterName  = name(48, source{"DISPLAY CLUSQMGR(*)", "CLUSTER"})
	memberName   = name(48, source{"DISPLAY CLUSQMGR(*)", "CLUSQMGR"})
	memberID     = valueType{max: 128, live: []source{{"DISPLAY CLUSQMGR(*) QMID", "QMID"}}}
	hostName     = valueType{max: 264, valid: isHost, about: "a host name or IP address"}
	connection   = valueType{max: 264, about: "'host(port)' with a port from 1 to 65535, or several with commas between", valid: func(s string) bool {
		_, err := ParseConname(s)
		return err == nil
	}}
)

// NameInsert stands for a queue manager's name in a channel's.
const NameInsert = "+QMNAME+"

var (
	namePattern     = regexp.MustCompile(`^[A-Za-z0-9./_%]*$`)
	longNamePattern = regexp.MustCompile(`^[A-Za-z0-9./_%:, -]*$`)
)

// hasClearEnds reports whether a long name can be told from what stands beside it. MQSC drops the blanks at
// the end of a string, and ADDRESS::QUEUE must have only one reading.
func hasClearEnds(name string) bool {
	return strings.Trim(name, " :") == name && !strings.Contains(name, "::")
}

// isString reports whether case matters in a value, and whether it can be blank.
func (t valueType) isString() bool {
	return t.shape == shapeText || t.shape == shapeName || t.item != nil
}

// canonical returns the one spelling of a value, if the type allows the value.
func (t valueType) canonical(value string, quoted bool) (string, bool) {
	if t.item != nil {
		item, ok := t.item.canonical(value, quoted)
		return item, ok && !strings.Contains(item, ",")
	}
	switch t.shape {
	case shapeText:
		return value, utf8.RuneCountInString(value) <= t.max && (value == "" || t.valid == nil || t.valid(value))
	case shapeName:
		if t.topic && quoted {
			return value, value == "" || CheckTopicString(value) == nil
		}
		if t.long && quoted {
			return value, len(value) <= maxLongName && longNamePattern.MatchString(value) && (t.valid == nil || t.valid(value))
		}
		plain := value
		if t.insert {
			plain = strings.Replace(value, NameInsert, "Q", 1)
		}
		return value, len(plain) <= t.max && namePattern.MatchString(plain)
	case shapeNumber:
		if n, err := strconv.Atoi(value); err == nil {
			if n == -1 && slices.Contains(t.words, never) {
				return never, true
			}
			return strconv.Itoa(n), t.min <= n && n <= t.max
		}
	}
	value = upper(value)
	return value, slices.Contains(t.words, value)
}

// String describes the values that the type allows, to follow "expected".
func (t valueType) String() string {
	switch {
	case t.about != "":
		return t.about
	case t.item != nil:
		return "a list, each " + t.item.String()
	case t.shape == shapeText:
		return fmt.Sprintf("text of up to %d characters", t.max)
	case t.shape == shapeName && t.long:
		return fmt.Sprintf("a name of up to %d letters, digits and . / _ %% (in quotes, up to %d and also - and commas, with blanks and single colons inside)", t.max, maxLongName)
	case t.shape == shapeName:
		return fmt.Sprintf("a name of up to %d letters, digits and . / _ %%", t.max)
	case t.shape == shapeNumber:
		return either(append([]string{fmt.Sprintf("a number from %d to %d", t.min, t.max)}, t.words...))
	case t.shape == shapeList:
		return "a list of " + either(t.words)
	}
	return either(t.words)
}

// brief is the type as a syntax summary writes it between parentheses.
func (t valueType) brief() string {
	if t.item != nil {
		return t.item.brief() + ",..."
	}
	switch t.shape {
	case shapeText:
		return "text"
	case shapeName:
		return "name"
	case shapeNumber:
		return strings.Join(append([]string{fmt.Sprintf("%d-%d", t.min, t.max)}, t.words...), "|")
	}
	return strings.Join(t.words, "|")
}

// either joins words as "A, B or C".
func either(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// matches reports whether a name fits a pattern, which may end in *.
func matches(pattern, name string) bool {
	if prefix, generic := strings.CutSuffix(pattern, "*"); generic {
		return strings.HasPrefix(name, prefix)
	}
	return pattern == name
}
