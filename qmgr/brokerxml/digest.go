package brokerxml

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// sourceDigest covers all that a translation is made from: the elements of the files,
// the properties that they name, and the member's name. Comments, indentation and paths
// play no part. Stores keep it, so what is hashed must be the same in every release.
func (r *reader) sourceDigest(root *element) string {
	hash := sha256.New()
	write := func(format string, args ...any) { _, _ = fmt.Fprintf(hash, format, args...) } // a hash takes any write
	named := map[string]bool{}
	writeText := func(label, text string) {
		write("%q=%q", label, text)
		for _, match := range propertyPattern.FindAllStringSubmatch(text, -1) {
			if name := strings.TrimSpace(match[1]); !named[name] {
				named[name] = true
				value, given := r.Property(name)
				write("$%t%q", given, value)
			}
		}
	}
	var walk func(*element)
	walk = func(e *element) {
		write("(")
		writeText(e.name, strings.TrimSpace(string(e.text)))
		for _, a := range e.attributes {
			writeText(a.name, a.value)
		}
		for _, child := range e.children {
			walk(child)
		}
		write(")")
	}
	write("%q", r.Member)
	walk(root)
	return fmt.Sprintf("%x", hash.Sum(nil))
}
