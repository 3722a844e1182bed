package auth

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// serialAttribute is, as in IBM MQ, the certificate's own number, and not the attribute of that name in its subject.
const serialAttribute = "SERIALNUMBER"

// longDecimal is the length from which a serial number with no letters is read as decimal as well as
// hexadecimal. The two readings are then so far apart that no authority has issued both by chance.
const longDecimal = 10

var (
	// serialPunctuation includes the invisible marks that come with a number copied from Windows.
	serialPunctuation = regexp.MustCompile(`[-:\s\p{Cf}\p{Zs}]`)
	// serialSpelling takes 1ab1, 0x1ab1, and openssl's serial=1ab1 and 6833 (0x1ab1), once their punctuation is gone.
	serialSpelling = regexp.MustCompile(`^(?:serial=)?(?:(?:0x)?([0-9a-f*]+)|\d+\(0x([0-9a-f]+)\))$`)
	// serialInPairs is a pattern with wildcards whose colons are where formatSerial puts them.
	serialInPairs = regexp.MustCompile(`^(?:(?:[0-9a-f]{2}|[0-9a-f]{0,2}(?:\*[0-9a-f]{0,2})+)(?::|$)){2,}$`)
	decimalDigits = regexp.MustCompile(`^\d+$`)
)

// formatSerial writes a number as 01:AB.
func formatSerial(number *big.Int) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", number.Bytes()), " ", ":")
}

// serialDigits returns the hexadecimal digits and wildcards of any usual spelling, or "" if text is none.
func serialDigits(text string) string {
	parts := serialSpelling.FindStringSubmatch(serialPunctuation.ReplaceAllString(strings.ToLower(text), ""))
	if parts == nil {
		return ""
	}
	return parts[1] + parts[2]
}

// parseSerial returns a pattern for the lower case of what formatSerial writes. If text is no serial number, nothing fits.
func parseSerial(text string) namePattern {
	text = strings.ToLower(text)
	digits := serialDigits(text)
	number, exact := new(big.Int).SetString(digits, 16)
	switch {
	case digits == "":
		return parseGeneric(text).withExpression(`[^\s\S]`)
	case exact && len(text) >= longDecimal && decimalDigits.MatchString(text):
		decimal, _ := new(big.Int).SetString(text, 10)
		return parseGeneric(formatSerial(number)).withExpression(strings.ToLower(formatSerial(number) + "|" + formatSerial(decimal)))
	case exact:
		return parseGeneric(strings.ToLower(formatSerial(number)))
	case strings.Contains(text, ":") && serialInPairs.MatchString(text):
		return parseGeneric(strings.TrimPrefix(text, "00:"))
	}
	spaced := strings.Join(strings.Split(strings.TrimPrefix(digits, "00"), ""), ":?")
	return parseGeneric(digits).withExpression(strings.ReplaceAll(spaced, "*", ".*"))
}
