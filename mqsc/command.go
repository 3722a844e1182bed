package mqsc

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Command is a statement that has been checked against the table.
type Command struct {
	Verb Verb
	Noun Noun
	// Name is blank for the queue manager. On DISPLAY it may end in *.
	Name string

	form  *form
	kinds []Kind
	// values holds what DEFINE and ALTER set, or what DISPLAY selects by.
	values    map[Attr]string
	options   map[Attr]string
	requested []Attr
	filter    *filter
}

// Action returns the verb and noun, as in "START CHANNEL".
func (c *Command) Action() string { return c.form.String() }

// Kinds returns the kinds of object that the command is about. For DEFINE there is exactly one.
func (c *Command) Kinds() []Kind {
	if c.Verb == Display && len(c.kinds) > 1 && !c.Flag("CLUSINFO") {
		// Other members' queues are shown only on request.
		return slices.DeleteFunc(slices.Clone(c.kinds), func(k Kind) bool {
			return k == KindQCluster && c.values["TYPE"] != string(k)
		})
	}
	return c.kinds
}

// Option returns a modifier such as LIKE or MODE, or else its default.
func (c *Command) Option(keyword Attr) string {
	if value, ok := c.options[keyword]; ok {
		return value
	}
	if found, ok := c.form.parameter(nil, keyword); ok {
		return found.initial
	}
	return ""
}

// Flag reports whether a modifier such as REPLACE or IGNSTATE(YES) is on.
func (c *Command) Flag(keyword Attr) bool { return c.Option(keyword) == yes }

// Done returns the message that reports success. For DISPLAY it heads each record.
func (c *Command) Done() Message { return c.form.done }

// Build returns the object that DEFINE or ALTER makes of base, which is the
// template, the LIKE object or the object to change. Read-only values are not
// carried over. An error says which attributes do not go together.
func (c *Command) Build(base Object) (Object, error) {
	s := schemas[base.Kind]
	for _, attr := range slices.Sorted(maps.Keys(c.values)) {
		row := s.byName[attr]
		if row == nil {
			return Object{}, fmt.Errorf("%s is not an attribute of a %s", attr, base.Kind)
		}
		// If ALTER named no type, the parser may have checked this value against another kind's row. So check it again.
		if _, ok := row.typ.canonical(c.values[attr], true); !ok && row.typ.shape != shapeList {
			return Object{}, fmt.Errorf("on a %s, %s must be %s", base.Kind, attr, row.typ)
		}
	}
	object := base.With(c.values)
	object.Name = c.Name
	maps.DeleteFunc(object.Values, func(attr Attr, _ string) bool {
		row := s.byName[attr]
		stays := attr == switchesAsSet && c.Verb == Alter && !c.Gives(depthSwitches...)
		return row != nil && !row.use.settable() && !stays
	})
	for _, attr := range s.required {
		if object.Text(attr) == "" && !object.IsTemplate() {
			return Object{}, fmt.Errorf("a %s needs %s: %s", base.Kind, attr, s.byName[attr].typ)
		}
	}
	for _, pair := range conflicts {
		if object.Text(pair[0]) != "" && object.Text(pair[1]) != "" {
			return Object{}, fmt.Errorf("%s and %s cannot both be set; clear one, as in %[2]s(' ')", pair[0], pair[1])
		}
	}
	if object.Text("USAGE") == "XMITQ" && object.Text("CLUSTER")+object.Text("CLUSNL") != "" {
		return Object{}, fmt.Errorf("a queue with USAGE(XMITQ) cannot be in a cluster; clear CLUSTER and CLUSNL")
	}
	if address := object.Text("ADDRESS"); object.Kind == KindQLocal && address != "" && object.Text("ROUTING") != "MULTICAST" && !ValidQueueName(address) {
		return Object{}, fmt.Errorf("only with ROUTING(MULTICAST) may ADDRESS be a topic string; otherwise it must be %s", queueName)
	}
	return object, nil
}

// Wants reports whether DISPLAY asks for an object of this name. For a rule, WantsRecord decides, and for a topic string its wildcards.
func (c *Command) Wants(name string) bool {
	return c.form.naming == unnamed || c.Noun == "CHLAUTH" || c.Noun == "TPSTATUS" || matches(c.Name, name)
}

// Select returns the record that DISPLAY shows for an object, if the object
// passes its name, selectors and WHERE.
func (c *Command) Select(object Object) ([]Field, bool) {
	if !c.Wants(object.Name) {
		return nil, false
	}
	s := schemas[object.Kind]
	for attr, pattern := range c.values {
		if value, ok := s.value(object, attr); !ok || !matches(pattern, value) {
			return nil, false
		}
	}
	if c.filter != nil {
		if value, ok := s.value(object, c.filter.attr); !ok || !c.filter.passes(value) {
			return nil, false
		}
	}
	// A pattern that ends in * cannot be asked for alone, so patterns are always shown in full.
	specific := !strings.HasSuffix(c.Name, "*") || s.nameType.wild
	grouped := c.groupMembers()
	all := c.Flag("ALL") || c.Flag("MONITOR") || specific && len(c.requested)+len(grouped) == 0 && !s.terse
	var record []Field
	for _, row := range s.rows {
		_, selects := c.values[row.name]
		asked := (all || slices.Contains(grouped, row.name)) && (!row.typ.rare || object.Text(row.name) != row.initial) || selects || slices.Contains(c.requested, row.name) || c.filter != nil && c.filter.attr == row.name
		if value, ok := s.value(object, row.name); ok && (asked || row.use == always) {
			record = append(record, row.field(value))
			record[len(record)-1].Leads = c.startsLine(object.Kind, row.name)
		}
	}
	return record, true
}

// value returns an attribute, if the object has it. A definition has every
// attribute of its kind; a record of live state has only those it was given.
func (s schema) value(object Object, attr Attr) (string, bool) {
	if attr == s.nameAttr {
		return object.Name, true
	}
	_, given := object.Values[attr]
	return object.Text(attr), s.byName[attr] != nil && (given || s.family != "" && !s.sparse || attr == s.typeAttr)
}

// HoldsSecret reports whether text, which need not be a valid command, gives a value to an attribute such as PASSWORD.
func HoldsSecret(text string) bool {
	text = strings.Join(strings.FieldsFunc(upper(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }), "")
	return slices.ContainsFunc(attributeTable, func(row attribute) bool {
		return row.typ.secret && strings.Contains(text, string(row.name)+"(")
	})
}
