package mqsc

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxTopicText   = 10240
	maxTopicLevels = 256
)

// addressName is the type of an address. In quotes it may be any topic string.
var addressName = valueType{
	shape: shapeName, max: 48, long: true, topic: true, live: queueName.live,
	about: queueName.String() + ", or in quotes a topic string",
}

// CheckTopicString says why a text cannot be the string of a topic or a subscription, if it cannot.
func CheckTopicString(text string) error {
	switch {
	case text == "":
		return errors.New("a topic string may not be empty")
	case len(text) > utf8.UTFMax*maxTopicText || utf8.RuneCountInString(text) > maxTopicText:
		return fmt.Errorf("a topic string may have at most %d characters", maxTopicText)
	case max(strings.Count(text, "/"), strings.Count(text, ".")) >= maxTopicLevels:
		return fmt.Errorf("a topic string may have at most %d levels", maxTopicLevels)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return errors.New("a topic string must be UTF-8, with no control character")
	case strings.Contains(text, "@") || !hasClearEnds(text):
		return errors.New("a topic string may not hold @ or ::, which name a queue, nor begin or end with a blank or a colon")
	}
	return nil
}
