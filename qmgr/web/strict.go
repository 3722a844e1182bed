package web

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// strictPath stands in for basePath, for a client that wants IBM MQ's shape whatever RESTJSON says.
const strictPath = "/ibmmq/strict/v"

// wantsStrict reports whether a structured reply is to have IBM MQ's shape exactly.
func (c *call) wantsStrict() bool {
	if c.backend == nil {
		return false
	}
	settings, _ := c.manager.Object(mqsc.FamilyQMgr, "")
	return settings.Text("RESTJSON") == "STRICT" || strings.HasPrefix(c.request.URL.Path, strictPath)
}

// strictShape gives the records of one DISPLAY the shape that they have in IBM MQ.
type strictShape struct {
	// known has IBM MQ's attributes for the command. It is nil for a command that only Siding has, which keeps them all.
	known attrSet
	// named are those that the request names, which it gets whoever's they are.
	named []string
	// ofHandle has the attributes that belong to a handle, if the command can show handles.
	ofHandle func(mqsc.Attr) bool
}

func newStrictShape(text string, named []string) *strictShape {
	s := &strictShape{named: named}
	command, err := mqsc.Statement{Text: text}.Parse()
	if err != nil {
		return s // the reply has the error, and no record
	}
	s.known = ibmAttributes[command.Noun]
	switch command.Noun {
	case "CONN":
		s.ofHandle = func(attr mqsc.Attr) bool { return attr == "OBJNAME" || attr == "OPENOPTS" }
	case "QSTATUS":
		s.ofHandle = func(attr mqsc.Attr) bool { return attr != "QUEUE" && attr != "TYPE" }
	}
	return s
}

// parameters returns a record's. For the record of a handle, it returns those of the handle apart from those of its connection or queue.
func (s *strictShape) parameters(record []mqsc.Field) (own, handle map[string]any) {
	own = map[string]any{}
	if s.ofHandle != nil && slices.ContainsFunc(record, func(f mqsc.Field) bool { return f.Name == "TYPE" && f.Value == "HANDLE" }) {
		handle = map[string]any{}
	}
	for _, field := range record {
		if !s.shows(field.Name) {
			continue
		}
		value, into := parameterValue(field), own
		if separator, isList := ibmLists[field.Name]; isList {
			value = append([]string{}, strings.FieldsFunc(field.Value, func(r rune) bool { return r == separator })...)
		}
		if handle != nil && s.ofHandle(field.Name) {
			into = handle
		}
		into[strings.ToLower(string(field.Name))] = value
	}
	return own, handle
}

func (s *strictShape) shows(attr mqsc.Attr) bool {
	return s.known == nil || s.known[attr] || slices.ContainsFunc(s.named, func(name string) bool { return strings.EqualFold(name, string(attr)) })
}

// handleList is the handles of one connection or queue, which IBM MQ gives as one response.
type handleList struct {
	owner      string
	parameters map[string]any
	handles    []map[string]any
}

// addStrict writes a record, unless it is that of a handle: those wait until all of their owner's have come.
func (r *reply) addStrict(record []mqsc.Field) error {
	own, handle := r.strict.parameters(record)
	owner := record[0].Value
	if handle == nil || owner != r.pending.owner {
		if err := r.flushHandles(); err != nil {
			return err
		}
	}
	if handle == nil {
		return r.encode(commandResponse{Parameters: own})
	}
	r.pending = handleList{owner, own, append(r.pending.handles, handle)}
	return nil
}

func (r *reply) flushHandles() error {
	list := r.pending
	if list.handles == nil {
		return nil
	}
	r.pending, list.parameters["objects"] = handleList{}, list.handles
	return r.encode(commandResponse{Parameters: list.parameters})
}
