package mqsc

import (
	"fmt"
	"slices"
	"strings"
)

// gap is a setting of an object that Siding does not carry out as it is written.
type gap struct {
	row       *attribute
	value     string
	dependsOn Attr
	effect    effect
	why       string
}

// findGap says whether one attribute of an object is such a setting.
func findGap(o Object, row *attribute) (gap, bool) {
	g := gap{row: row, value: o.Text(row.name), effect: noEffect, why: row.help}
	switch inert := o.Kind.Inert(); {
	case !row.use.settable() || g.value == row.initial:
		return g, false
	case inert != "":
		g.why = inert
		return g, true
	case row.use == kept:
		return g, !slices.Contains(alreadyMet[row.name], g.value)
	case row.use == closes:
		g.effect = closesAll
		return g, true
	}
	for _, e := range exceptions {
		if slices.Contains(e.on, o.Kind) && slices.Contains(e.attrs, row.name) && e.when(o, g.value) {
			g.dependsOn, g.effect, g.why = e.dependsOn, e.effect, e.why
			return g, true
		}
	}
	return g, false
}

func (g gap) String() string {
	text := fmt.Sprintf("%s %s. %s.", g.row.spell(g.value, Quoted), g.effect, g.why)
	if g.effect == closesAll {
		text += " To open it, set " + g.row.spell(g.row.initial, quote) + "."
	}
	return text
}

// subject names the command's object in a notice.
func (c *Command) subject() string {
	if c.Name == "" {
		return string(c.Noun)
	}
	return fmt.Sprintf("%s(%s)", c.Noun, c.Name)
}

// Notices says which attributes of an object that this command built are kept
// without the effect that they ask for. ALTER mentions only those that it affects.
func (c *Command) Notices(object Object) []string {
	s := schemas[object.Kind]
	if s.inert != "" {
		// Every dump redefines the SYSTEM objects, so notices about them would be noise, unless a protection is missing.
		if c.Verb == Define && isSupplied(object) && len(object.Lapses()) == 0 {
			return nil
		}
		return []string{fmt.Sprintf("%s is kept but has no effect: %s.", c.subject(), s.inert)}
	}
	var notices []string
	for _, row := range s.rows {
		if g, found := findGap(object, row); found && (c.Verb != Alter || c.Gives(row.name, g.dependsOn)) {
			notices = append(notices, c.subject()+": "+g.String())
		}
	}
	return notices
}

// OptionNotices says which parameters of the command itself have no effect.
func (c *Command) OptionNotices() []string {
	var notices []string
	add := func(attr Attr, value, why string) {
		found, _ := c.form.parameter(c.kinds, attr)
		notices = append(notices, fmt.Sprintf("%s: %s has no effect. %s.", c.Action(), found.spell(value, Quoted), why))
	}
	for _, option := range c.form.options {
		if value, given := c.options[option.name]; given && option.use == kept && !slices.Contains(alreadyMet[option.name], value) {
			add(option.name, value, option.help)
		}
	}
	for _, e := range optionExceptions {
		if e.action != c.Action() {
			continue
		}
		for _, attr := range e.attrs {
			// A keyword is an option or an attribute, never both.
			if value := c.options[attr] + c.values[attr]; value != "" && e.when(c, value) {
				add(attr, value, e.why)
			}
		}
	}
	return notices
}

// Inert returns the notice of a command that is accepted and does nothing, or else "".
func (c *Command) Inert() string {
	if c.form.inert == "" {
		return ""
	}
	return fmt.Sprintf("%s has no effect: %s.", strings.TrimSuffix(c.Action()+"("+c.Name+")", "()"), c.form.inert)
}

// Inert says why objects of this kind do nothing. It is "" for a kind that acts.
func (k Kind) Inert() string { return schemas[k].inert }
