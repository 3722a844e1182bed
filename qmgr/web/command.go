package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

type commandType string

const (
	plainCommand      commandType = "runCommand"
	structuredCommand commandType = "runCommandJSON"
)

type commandRequest struct {
	Type               commandType                `json:"type"`
	Command            string                     `json:"command,omitempty"`
	Qualifier          string                     `json:"qualifier,omitempty"`
	Name               string                     `json:"name,omitempty"`
	Parameters         map[string]json.RawMessage `json:"parameters"`
	ResponseParameters []string                   `json:"responseParameters,omitempty"`
}

// commandResponse is one message of a reply.
type commandResponse struct {
	CompletionCode int            `json:"completionCode"`
	ReasonCode     int            `json:"reasonCode"`
	Text           []string       `json:"text,omitempty"`
	Message        []string       `json:"message,omitempty"`
	Parameters     map[string]any `json:"parameters,omitempty"`
	// Detail is the message in its parts, from which a client can lay out a report.
	Detail *mqsc.Message `json:"detail,omitempty"`
}

// commandEnd follows the responses.
type commandEnd struct {
	CompletionCode int      `json:"overallCompletionCode"`
	ReasonCode     int      `json:"overallReasonCode"`
	Notices        []string `json:"notices,omitempty"`
}

func (c *call) runCommand() error {
	text, answer, err := c.readCommand()
	if err != nil {
		return err
	}
	return answer.run(func(emit func(mqsc.Message) error) (mqsc.Outcome, error) {
		return c.admin.ExecuteAs(c.ctx, c.connection, text, emit)
	})
}

// readCommand returns the request's command as MQSC, and a reply in the form that it asks for.
func (c *call) readCommand() (text string, r *reply, err error) {
	var request commandRequest
	if err := c.readJSON(maxCommandBytes, &request); err != nil {
		return "", nil, err
	}
	if text, err = request.text(); err != nil {
		return "", nil, failf(http.StatusBadRequest, "%v", err)
	}
	r = &reply{out: c, structured: request.Type == structuredCommand}
	if c.query.Has("detail") {
		if r.detail, err = strconv.ParseBool(c.query.Get("detail")); err != nil {
			return "", nil, failf(http.StatusBadRequest, "detail must be true or false")
		}
	}
	if r.structured && !r.detail && c.wantsStrict() {
		r.strict = newStrictShape(text, request.ResponseParameters)
	}
	c.header().Set("Content-Type", jsonType)
	return text, r, nil
}

// text returns the command as MQSC.
func (r commandRequest) text() (text string, err error) {
	switch r.Type {
	case plainCommand:
		onlyCommand := len(r.Parameters) == 1 && r.Command+r.Qualifier+r.Name == "" && r.ResponseParameters == nil
		if json.Unmarshal(r.Parameters["command"], &text) != nil || text == "" || !onlyCommand {
			return "", fmt.Errorf(`a %s takes "parameters":{"command":"..."} and nothing else`, plainCommand)
		}
		return text, nil
	case structuredCommand:
		parts := mqsc.Parts{Verb: r.Command, Noun: r.Qualifier, Name: r.Name, Show: r.ResponseParameters}
		for _, keyword := range slices.Sorted(maps.Keys(r.Parameters)) {
			values, ok := parameterValues(r.Parameters[keyword])
			if !ok {
				return "", fmt.Errorf("the parameter %.60q must be a string, a number, a boolean or an array of those", keyword)
			}
			parts.Parameters = append(parts.Parameters, mqsc.Part{Keyword: keyword, Values: values})
		}
		return parts.Text()
	}
	return "", fmt.Errorf("type must be %s or %s", plainCommand, structuredCommand)
}

func parameterValues(raw json.RawMessage) (values []string, ok bool) {
	items := []json.RawMessage{raw}
	if bytes.HasPrefix(raw, []byte("[")) {
		items = nil
		if json.Unmarshal(raw, &items) != nil {
			return nil, false
		}
	}
	for _, item := range items {
		text := string(item) // a number keeps its digits
		switch item[0] {
		case '[', '{', 'n':
			return nil, false
		case 't':
			text = "YES"
		case 'f':
			text = "NO"
		case '"':
			if json.Unmarshal(item, &text) != nil {
				return nil, false
			}
		}
		values = append(values, text)
	}
	return values, true
}

// reply writes each record as it comes, so that a long DISPLAY is never in memory
// whole. Other messages wait for the outcome, whose code they carry.
type reply struct {
	out                io.Writer
	structured, detail bool
	separator          string
	waiting            []mqsc.Message
	// strict is nil unless the reply is to have IBM MQ's shape.
	strict  *strictShape
	pending handleList
}

// run writes the whole answer to a command.
func (r *reply) run(execute func(emit func(mqsc.Message) error) (mqsc.Outcome, error)) error {
	if _, err := io.WriteString(r.out, `{"commandResponse":[`); err != nil {
		return err
	}
	outcome, err := execute(r.add)
	if err != nil {
		return err
	}
	return r.end(outcome)
}

func (r *reply) add(m mqsc.Message) error {
	if m.Record == nil {
		r.waiting = append(r.waiting, m)
		return nil
	}
	if r.strict != nil {
		return r.addStrict(m.Record)
	}
	return r.write(m, 0)
}

func (r *reply) write(m mqsc.Message, code int) error {
	response := commandResponse{ReasonCode: code}
	if code != 0 {
		response.CompletionCode = completionFailed
	}
	lines := append([]string{m.ID + ": " + m.Text}, m.Detail...)
	switch {
	case !r.structured && m.Record != nil:
		response.Text = []string{strings.ReplaceAll(strings.TrimRight(m.String(), "\n"), "\n", " ")}
	case !r.structured:
		response.Text = lines
	case m.Record != nil:
		response.Parameters = recordParameters(m.Record)
	default:
		response.Message = lines
	}
	if r.detail {
		response.Detail = &m
	}
	return r.encode(response)
}

func (r *reply) encode(response commandResponse) error {
	encoded, err := json.Marshal(response)
	if err == nil {
		_, err = fmt.Fprintf(r.out, "%s%s", r.separator, encoded)
	}
	r.separator = ","
	return err
}

func (r *reply) end(outcome mqsc.Outcome) error {
	if err := r.flushHandles(); err != nil {
		return err
	}
	if r.strict != nil { // IBM MQ's reply has no place for notices but the lines of a message
		if len(r.waiting) > 0 {
			r.waiting[0].Detail = slices.Concat(r.waiting[0].Detail, outcome.Notices)
		}
		outcome.Notices = nil
	}
	for _, m := range r.waiting {
		if err := r.write(m, outcome.Reason); err != nil {
			return err
		}
	}
	end := commandEnd{Notices: outcome.Notices}
	if outcome.Reason != 0 {
		end.CompletionCode, end.ReasonCode = completionFailed, int(reason.Failed)
	}
	encoded, err := json.Marshal(end)
	if err == nil {
		_, err = fmt.Fprintf(r.out, "],%s\n", encoded[1:]) // its fields join the object that is open
	}
	return err
}

func recordParameters(record []mqsc.Field) map[string]any {
	parameters := make(map[string]any, len(record))
	for _, field := range record {
		parameters[strings.ToLower(string(field.Name))] = parameterValue(field)
	}
	return parameters
}

func parameterValue(field mqsc.Field) any {
	if n, err := strconv.ParseInt(field.Value, 10, 64); err == nil && field.Type == mqsc.FieldNumber {
		return n
	}
	return field.Value
}
