package mqsc

import (
	"fmt"
	"slices"
	"strings"
)

// DumpOptions are those of dmpmqcfg.
type DumpOptions struct {
	// All writes defaults too, and the SYSTEM objects that are as they came.
	All bool `json:"all,omitempty"`
	// OneLine writes each command on one line.
	OneLine bool `json:"oneLine,omitempty"`
}

// Dump returns the commands, each ending in a newline, that give a new queue manager
// these definitions. They hold no date and no queue manager's name, so equal definitions
// give equal text. They hold no secret either; a notice names each that was left out.
func Dump(records Records, options DumpOptions) (commands, notices []string) {
	d := dumper{DumpOptions: options, records: records, supplied: map[Family]map[string]Object{}}
	for _, o := range SystemObjects() {
		family := o.Kind.Family()
		if d.supplied[family] == nil {
			d.supplied[family] = map[string]Object{}
		}
		d.supplied[family][o.Name] = o
		if present, _ := records.Object(family, o.Name); present.Kind != o.Kind {
			d.remove(o)
		}
	}
	for _, family := range Families() {
		for _, o := range records.Objects(family) {
			d.define(o.withoutDepthEvents())
		}
	}
	return d.commands, d.notices
}

// Families returns them all, in an order in which their objects can be defined.
func Families() (families []Family) {
	for _, kind := range kindTable {
		if kind.family != "" && !slices.Contains(families, kind.family) {
			families = append(families, kind.family)
		}
	}
	return families
}

type dumper struct {
	DumpOptions
	records           Records
	supplied          map[Family]map[string]Object
	commands, notices []string
}

func (d *dumper) write(words ...string) {
	separator := " +\n" + indent
	if d.OneLine {
		separator = " "
	}
	d.commands = append(d.commands, strings.Join(words, separator)+"\n")
}

// title returns the noun and name by which commands know an object.
func title(o Object) string {
	s := schemas[o.Kind]
	switch {
	case o.Kind == KindQMgr:
		return string(o.Kind)
	case o.Kind == KindChlAuth:
		return fmt.Sprintf("CHLAUTH(%s)", quote(o.Profile()))
	case s.family == FamilyQueue:
		return fmt.Sprintf("%s(%s)", o.Kind, quote(o.Name))
	}
	return fmt.Sprintf("%s(%s)", s.nameAttr, quote(o.Name))
}

// typeWords returns the CHLTYPE or AUTHTYPE that follows an object's title, if its kind has one.
func typeWords(o Object) []string {
	if s := schemas[o.Kind]; s.typeAttr != "" && s.family != FamilyQueue {
		return []string{fmt.Sprintf("%s(%s)", s.typeAttr, o.Kind)}
	}
	return nil
}

// remove undoes an object that a new queue manager has and this one has not.
func (d *dumper) remove(o Object) {
	switch o.Kind {
	case KindChlAuth:
		d.write("SET "+title(o), "TYPE("+o.Text("TYPE")+")", "ACTION(REMOVEALL)")
	case KindClntConn:
		d.write("DELETE "+title(o), "CHLTABLE(CLNTTBL)", "IGNSTATE(YES)")
	default:
		d.write("DELETE "+title(o), "IGNSTATE(YES)")
	}
}

func (d *dumper) define(o Object) {
	s := schemas[o.Kind]
	original := d.supplied[s.family][o.Name]
	if o.Kind == KindQLocal && o.Text("DEFTYPE") == "TEMPDYN" {
		return
	}
	if o.Kind == KindAuthRec {
		d.write("SET AUTHREC", "PROFILE("+quote(o.Profile())+")", fmt.Sprintf("%s(%s)", o.Text("ENTTYPE"), quote(o.Text("ENTITY"))),
			"OBJTYPE("+o.Text("OBJTYPE")+")", "AUTHRMV(ALL)", "AUTHADD("+o.Text("AUTHLIST")+")")
		return
	}
	if settings := o.DormantSettings(); len(settings) > 0 {
		d.notices = append(d.notices, Printable(fmt.Sprintf("%s is INERT(YES), but %s will act wherever the dump is loaded.", title(o), strings.Join(settings, " "))))
	}
	attributes := d.attributes(o)
	changed := !sameSettings(o, original)
	switch {
	case o.Kind == KindQMgr:
		d.write(slices.Concat([]string{"ALTER QMGR"}, attributes, []string{"FORCE"})...)
	case o.Kind == KindChlAuth || o.Kind == KindPolicy:
		// A rule is written even if it is as it came, since a REMOVEALL may have taken it.
		d.write(slices.Concat([]string{"SET " + title(o)}, attributes, []string{"ACTION(REPLACE)"})...)
	case changed || d.All:
		d.write(slices.Concat([]string{"DEFINE " + title(o)}, typeWords(o), attributes, []string{"REPLACE"})...)
	}
}

// attributes spells those that DEFINE could get wrong if they were left out: it takes
// them from the default object, which the dump may or may not have redefined by then.
func (d *dumper) attributes(o Object) []string {
	s := schemas[o.Kind]
	template, _ := d.records.Object(s.family, s.template)
	if s.template == "" || template.Kind != o.Kind {
		template = Object{Kind: o.Kind}
	}
	var words []string
	for _, row := range s.rows {
		value, has := s.value(o, row.name)
		switch {
		case !has || !row.use.settable():
		case row.typ.secret && value != "":
			d.notices = append(d.notices, Printable(fmt.Sprintf("%s: %s is secret, so the dump leaves it out.", title(o), row.name)))
		case row.typ.secret:
		case row.name == "ENFORCE" && value == no:
			words = append(words, "TOLERATE")
		case value != row.initial || template.Text(row.name) != row.initial || d.All && !row.typ.rare:
			words = append(words, row.spell(value, quote))
			if strings.ContainsFunc(value, isControl) {
				d.notices = append(d.notices, Printable(fmt.Sprintf("%s: %s holds a line break or a control character, which the dump writes as a blank.", title(o), row.name)))
			}
		}
	}
	return words
}
