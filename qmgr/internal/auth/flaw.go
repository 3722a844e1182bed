package auth

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// Flaws says which of the patterns in a rule or a channel can never match. A command
// may not add such a pattern, but an earlier release may have stored one.
func Flaws(o mqsc.Object) (flaws []string) {
	isRule := o.Kind.Family() == mqsc.FamilyChlAuth
	if !isRule && o.Kind.Family() != mqsc.FamilyChannel || o.Kind == mqsc.KindSvrConn || o.Kind == mqsc.KindClntConn {
		return nil
	}
	for _, attr := range []mqsc.Attr{"SSLPEER", "SSLCERTI"} {
		if flaw := subjectFlaw(o.Text(attr), attr == "SSLCERTI"); flaw != "" {
			flaws = append(flaws, fmt.Sprintf("%s(%s) can never match: %s", attr, o.Text(attr), flaw))
		}
	}
	for _, text := range unreadableAddresses(o) {
		if !hostName.MatchString(text) {
			flaws = append(flaws, fmt.Sprintf("the address %s can never match: write one such as 192.0.2.*, 192.0.2.1-24, 192.0.2.0/25 or 2001:db8:*", text))
		}
	}
	return flaws
}

func subjectFlaw(text string, ofIssuer bool) string {
	if text == "" || text == "*" {
		return ""
	}
	subject, readable := parseAttributes(text)
	serials := subject[serialAttribute]
	switch {
	case !readable:
		return "it is not a list such as 'CN=app*,O=Example'"
	case len(serials) > 0 && ofIssuer:
		return "SERIALNUMBER is the number of the certificate itself, and belongs in SSLPEER"
	case len(serials) > 1:
		return "a certificate has one SERIALNUMBER, so each number needs a rule of its own"
	case len(serials) == 1 && serialDigits(serials[0]) == "":
		return "SERIALNUMBER must be hexadecimal, such as 1AB1 or 1A:B1"
	}
	for _, known := range subjectAttributes {
		if slices.Contains(subject[known.name], "") {
			return known.name + " has no value"
		}
	}
	return ""
}

// hostName is what IBM MQ would look up. A rule may hold one, so that its dumps load.
var hostName = regexp.MustCompile(`^[^:]*[A-Za-z][^:]*$`)

func unreadableAddresses(o mqsc.Object) []string {
	if o.Kind.Family() != mqsc.FamilyChlAuth {
		return nil
	}
	return slices.DeleteFunc(splitCommas(o.Text("ADDRESS")+","+o.Text("ADDRLIST")), func(text string) bool { return !parseAddress(text).invalid })
}

// Doubts says which of an object's patterns are accepted, but may not do what was meant.
func Doubts(o mqsc.Object) (doubts []string) {
	for _, text := range unreadableAddresses(o) {
		doubts = append(doubts, fmt.Sprintf("%s is not a pattern of IP addresses, and Siding looks up no host names, so this rule admits no address or blocks all.", text))
	}
	subject, _ := parseAttributes(o.Text("SSLPEER"))
	for _, text := range subject[serialAttribute] {
		if significant := strings.TrimLeft(text, "0"); decimalDigits.MatchString(text) && len(significant) > 1 && len(text) < longDecimal {
			doubts = append(doubts, fmt.Sprintf("SERIALNUMBER=%s is read as hexadecimal, which is how openssl x509 -serial prints it.", text))
		}
	}
	return doubts
}
