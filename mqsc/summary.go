package mqsc

import (
	"maps"
	"slices"
	"strings"
)

// Summary returns the command in canonical form for a log, with its secrets hidden.
func (c *Command) Summary() string {
	words := []string{c.Action()}
	if c.Name != "" {
		words[0] += "(" + c.Name + ")"
	}
	for _, given := range []map[Attr]string{c.values, c.options} {
		for _, attr := range slices.Sorted(maps.Keys(given)) {
			if found, ok := c.form.parameter(c.kinds, attr); ok {
				words = append(words, found.field(given[attr]).String())
			}
		}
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
