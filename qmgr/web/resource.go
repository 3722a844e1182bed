package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// A resource, such as /admin/qmgr/QM/queue, is DISPLAY in other words: IBM MQ's REST API names and nests the attributes in its own way.
// Each is read by running DISPLAY as the caller, so it needs the same rights.

// displayed is one object of a DISPLAY.
type displayed map[mqsc.Attr]string

// resourceField is one value of a resource.
type resourceField struct {
	// path is where it stands in the JSON, as "storage.maximumDepth".
	path string
	// attrs are those that it is made of. A record that lacks the first does not have the field.
	attrs []mqsc.Attr
	// value returns nil if the field does not apply.
	value func(displayed) any
	// always fields are given without being asked for.
	always bool
}

func (f resourceField) of(r displayed) any {
	if _, ok := r[f.attrs[0]]; !ok {
		return nil
	}
	return f.value(r)
}

type resourceFields []resourceField

// chosen returns the fields that a query parameter asks for, by their paths, their objects' or *, and those that are always given.
func (c *call) chosen(parameter string, all resourceFields) (resourceFields, error) {
	asked := strings.FieldsFunc(c.query.Get(parameter), func(r rune) bool { return r == ',' })
	covers := func(name string, f resourceField) bool {
		return name == "*" || name == f.path || strings.HasPrefix(f.path, strings.TrimSuffix(name, ".*")+".")
	}
	for _, name := range asked {
		if !slices.ContainsFunc(all, func(f resourceField) bool { return covers(name, f) }) {
			return nil, failf(http.StatusBadRequest, "%s names %.60q, which is no attribute here; %[1]s=* gives all that there are", parameter, name)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(f resourceField) bool {
		return !f.always && !slices.ContainsFunc(asked, func(name string) bool { return covers(name, f) })
	}), nil
}

// attrs lists what DISPLAY must show for the fields.
func (fields resourceFields) attrs() []string {
	names := map[string]bool{}
	for _, f := range fields {
		for _, attr := range f.attrs {
			names[string(attr)] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// jsonObject is a resource, or a part of one.
type jsonObject map[string]any

// of returns a record's fields, nested by their paths.
func (fields resourceFields) of(r displayed) jsonObject {
	whole := jsonObject{}
	for _, f := range fields {
		value := f.of(r)
		if value == nil {
			continue
		}
		into, names := whole, strings.Split(f.path, ".")
		for _, name := range names[:len(names)-1] {
			if into[name] == nil {
				into[name] = jsonObject{}
			}
			into = into[name].(jsonObject)
		}
		into[names[len(names)-1]] = value
	}
	return whole
}

// eachRecord runs a DISPLAY that shows some fields. To find nothing is no error.
func (c *call) eachRecord(command mqsc.Parts, fields resourceFields, each func(displayed) error) error {
	command.Verb, command.Show = string(mqsc.Display), fields.attrs()
	text, err := command.Text()
	if err != nil {
		return err
	}
	if _, err := (mqsc.Statement{Text: text}).Parse(); err != nil {
		return failf(http.StatusBadRequest, "%.60q is not a name that MQSC allows", strings.TrimSuffix(command.Name, "*"))
	}
	var last mqsc.Message
	outcome, err := c.admin.ExecuteAs(c.ctx, c.connection, text, func(m mqsc.Message) error {
		if m.Record == nil {
			last = m
			return nil
		}
		r := make(displayed, len(m.Record))
		for _, field := range m.Record {
			r[field.Name] = field.Value
		}
		return each(r)
	})
	if code := reason.Code(outcome.Reason); err == nil && code != 0 && code != reason.UnknownObject && code != reason.NoStatus {
		return &reason.Error{Code: code, Text: cmp.Or(strings.Join(last.Detail, " "), last.Text)}
	}
	return err
}

// resourceList writes {"NAME":[...]} an entry at a time, so that a long one is never in memory whole.
type resourceList struct {
	call  *call
	name  string
	begun bool
}

func (l *resourceList) add(entry jsonObject) error {
	encoded, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	before := ","
	if !l.begun {
		l.call.header().Set("Content-Type", jsonType)
		l.begun, before = true, `{"`+l.name+`":[`
	}
	_, err = fmt.Fprintf(l.call, "%s%s", before, encoded)
	return err
}

// end closes the list. One that is empty is refused if the path names an object.
func (l *resourceList) end() error {
	switch named := l.call.request.PathValue(l.name); {
	case l.begun:
		_, err := io.WriteString(l.call, "]}\n")
		return err
	case named != "":
		return &failure{http.StatusNotFound, reason.UnknownObject, fmt.Sprintf("this resource has no %s %.60q", l.name, named)}
	}
	return l.call.writeJSON(http.StatusOK, jsonObject{l.name: []jsonObject{}})
}
