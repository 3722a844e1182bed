package auth

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// Subject is a distinguished name: the values of each of its attributes, such as CN.
type Subject map[string][]string

// subjectAttributes are in the order in which they make a pattern specific.
var subjectAttributes = []struct{ name, oid string }{
	{serialAttribute, ""}, {"MAIL", "1.2.840.113549.1.9.1"}, {"UID", "0.9.2342.19200300.100.1.1"},
	{"CN", "2.5.4.3"}, {"T", "2.5.4.12"}, {"OU", "2.5.4.11"}, {"DC", "0.9.2342.19200300.100.1.25"}, {"O", "2.5.4.10"},
	{"STREET", "2.5.4.9"}, {"L", "2.5.4.7"}, {"ST", "2.5.4.8"}, {"PC", "2.5.4.17"}, {"C", "2.5.4.6"},
	{"UNSTRUCTUREDNAME", "1.2.840.113549.1.9.2"}, {"UNSTRUCTUREDADDRESS", "1.2.840.113549.1.9.8"}, {"DNQ", "2.5.4.46"},
}

var subjectSynonyms = map[string]string{
	"SERIAL": serialAttribute, "E": "MAIL", "EMAILADDRESS": "MAIL", "USERID": "UID", "S": "ST", "SP": "ST", "POSTALCODE": "PC",
}

// Certificate is what a verified certificate says of its holder.
type Certificate struct {
	Subject, Issuer Subject
	// Chain is set only for a queue manager: all that it has shown, in DER, leaf first.
	Chain []byte `json:",omitempty"`
}

// Serial returns its serial number, as 01:AB.
func (c *Certificate) Serial() string { return strings.Join(c.Subject[serialAttribute], "") }

// Describe reads a certificate, which the caller has verified.
func Describe(c *x509.Certificate) *Certificate {
	d := &Certificate{Subject: subjectOf(c.Subject), Issuer: subjectOf(c.Issuer)}
	d.Subject[serialAttribute] = []string{formatSerial(c.SerialNumber)}
	return d
}

func subjectOf(name pkix.Name) Subject {
	s := Subject{}
	for _, item := range name.Names {
		for _, known := range subjectAttributes {
			if value, isText := item.Value.(string); isText && known.oid == item.Type.String() {
				s[known.name] = append(s[known.name], value)
			}
		}
	}
	return s
}

// String writes the name as SSLPEER takes it.
func (s Subject) String() string {
	var items []string
	for _, known := range subjectAttributes {
		for _, value := range s[known.name] {
			items = append(items, known.name+"="+needsEscape.ReplaceAllString(value, `\$0`))
		}
	}
	return strings.Join(items, ",")
}

// CommonName returns the CN, or "" unless there is exactly one.
func (s Subject) CommonName() string {
	if len(s["CN"]) != 1 {
		return ""
	}
	return s["CN"][0]
}

var (
	subjectItem = regexp.MustCompile(`^\s*(\w+)\s*=\s*(?:"([^"]*)"|((?:[^,;\\]|\\.)*?))\s*(?:[,;]|$)`)
	needsEscape = regexp.MustCompile(`[,;"\\]`)
	escaped     = regexp.MustCompile(`\\(.)`)
)

// ParseSubject reads a certificate's name as an operator types it, and reports whether it is one.
func ParseSubject(text string) (Subject, bool) {
	s, ok := parseAttributes(text)
	for i, serial := range s[serialAttribute] {
		number, isNumber := new(big.Int).SetString(serialDigits(serial), 16)
		if !isNumber {
			return nil, false
		}
		s[serialAttribute][i] = formatSerial(number)
	}
	return s, ok
}

// parseAttributes reads a list such as CN=app, O="Example, Inc", and reports whether it is one.
func parseAttributes(text string) (Subject, bool) {
	s := Subject{}
	for text = strings.TrimSpace(text); text != ""; {
		item := subjectItem.FindStringSubmatch(text)
		if item == nil {
			return nil, false
		}
		name := strings.ToUpper(item[1])
		if usual, ok := subjectSynonyms[name]; ok {
			name = usual
		}
		if !slices.ContainsFunc(subjectAttributes, func(known struct{ name, oid string }) bool { return known.name == name }) {
			return nil, false
		}
		s[name] = append(s[name], item[2]+escaped.ReplaceAllString(item[3], "$1"))
		text = text[len(item[0]):]
	}
	return s, len(s) > 0
}

// subjectPattern is an SSLPEER. Each of its values must fit one of that attribute's, in any case.
type subjectPattern struct {
	values  map[string][]namePattern
	invalid bool
}

func parseSubject(text string) *subjectPattern {
	if text == "*" {
		return &subjectPattern{}
	}
	s, ok := parseAttributes(text)
	p := &subjectPattern{values: map[string][]namePattern{}, invalid: !ok}
	for name, values := range s {
		for _, value := range values {
			pattern := parseGeneric(strings.ToLower(value))
			if name == serialAttribute {
				pattern = parseSerial(value)
			}
			p.values[name] = append(p.values[name], pattern)
		}
	}
	return p
}

// matches reports whether the pattern fits. One that could not be read gives the answer ifInvalid.
func (p *subjectPattern) matches(s Subject, ifInvalid bool) bool {
	if p.invalid {
		return ifInvalid
	}
	for name, patterns := range p.values {
		for _, pattern := range patterns {
			if !slices.ContainsFunc(s[name], func(value string) bool { return pattern.matches(strings.ToLower(value)) }) {
				return false
			}
		}
	}
	return true
}

// matchesAll reports whether the pattern has nothing but wildcards, as CN=* has.
func (p *subjectPattern) matchesAll() bool {
	for _, patterns := range p.values {
		if slices.ContainsFunc(patterns, func(pattern namePattern) bool { return !pattern.matchesAll() }) {
			return false
		}
	}
	return true
}

// compare puts first the pattern that says more of the first attribute in which they differ.
func (p *subjectPattern) compare(q *subjectPattern) int {
	for _, known := range subjectAttributes {
		mine, theirs := p.values[known.name], q.values[known.name]
		if len(mine) != len(theirs) {
			return len(theirs) - len(mine)
		}
		if order := slices.CompareFunc(mine, theirs, namePattern.compare); order != 0 {
			return order
		}
	}
	return 0
}
