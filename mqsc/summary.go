package mqsc

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Summary returns the command in canonical form for a log. It parses back to the
// same command, except that each secret is replaced by asterisks. It may hold tabs
// and invisible characters, so pass it through Printable before a terminal gets it.
func (c *Command) Summary() string {
	words := []string{c.Action()}
	if c.Name != "" {
		words[0] += "(" + Quoted(c.Name) + ")"
	}
	for _, given := range []map[Attr]string{c.values, c.options} {
		for _, attr := range slices.Sorted(maps.Keys(given)) {
			found, _ := c.form.parameter(c.kinds, attr)
			value := given[attr]
			if c.Verb == Display && !found.isOption && found.typ.shape == shapeChoice && value == "*" {
				value = "ALL"
			}
			words = append(words, found.spell(value, Quoted))
		}
	}
	for _, attr := range c.requested {
		words = append(words, string(attr))
	}
	if f := c.filter; f != nil {
		words = append(words, fmt.Sprintf("WHERE(%s %s %s)", f.attr, f.operator, Quoted(f.value)))
	}
	return strings.Join(words, " ")
}

// Gives reports whether the command gives a value, even a blank one, to any of these attributes.
func (c *Command) Gives(attrs ...Attr) bool {
	return slices.ContainsFunc(attrs, func(attr Attr) bool {
		_, given := c.values[attr]
		return given
	})
}
