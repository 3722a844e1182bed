package shell

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// jsonFormat writes one object, on one line, for each command. The records come
// before the result, so that a long DISPLAY is written as it arrives.
type jsonFormat struct {
	report   *bufio.Writer
	file     string
	records  int
	messages []mqsc.Message
}

type (
	jsonResult struct {
		OK       bool           `json:"ok"`
		Reason   int            `json:"reason,omitempty"`
		Messages []mqsc.Message `json:"messages,omitempty"`
		Errors   []jsonError    `json:"errors,omitempty"`
		Changes  []jsonChange   `json:"changes,omitempty"`
		Notices  []string       `json:"notices,omitempty"`
		Unknown  string         `json:"unknown,omitempty"`
	}
	jsonError struct {
		File    string `json:"file,omitempty"`
		Line    int    `json:"line"`
		Column  int    `json:"column"`
		Problem string `json:"problem"`
	}
	jsonChange struct {
		mqsc.Change
		Attributes map[string]jsonDifference `json:"attributes,omitempty"`
	}
	jsonDifference struct {
		From json.RawMessage `json:"from"`
		To   json.RawMessage `json:"to"`
	}
)

func newJSONFormat(s *Session, statement mqsc.Statement, report *bufio.Writer) *jsonFormat {
	_, _ = fmt.Fprintf(report, `{"line":%d,`, statement.Line)
	if s.Echo {
		_, _ = fmt.Fprintf(report, `"command":%s,`, jsonString(mqsc.Printable(statement.Text)))
	}
	_, _ = report.WriteString(`"records":[`)
	return &jsonFormat{report: report, file: s.File}
}

func (f *jsonFormat) message(m mqsc.Message) error {
	if m.Record == nil {
		f.messages = append(f.messages, m)
		return nil
	}
	f.records++
	if f.records > 1 {
		_ = f.report.WriteByte(',')
	}
	members := make([]string, len(m.Record))
	for i, field := range m.Record {
		members[i] = string(jsonString(jsonKey(field))) + ":" + string(jsonValue(field))
	}
	_, err := f.report.WriteString("{" + strings.Join(members, ",") + "}")
	return err
}

func (f *jsonFormat) end(r result) error {
	out := jsonResult{OK: r.Reason == 0 && r.fault == nil && r.unknown == nil, Reason: r.Reason, Messages: f.messages, Notices: r.Notices}
	if r.unknown != nil {
		out.Unknown = r.unknown.Error()
	}
	if r.fault != nil {
		for _, e := range r.fault.All() {
			out.Errors = append(out.Errors, jsonError{f.file, e.Line, e.Column, e.Problem})
		}
	}
	for _, change := range r.Changes {
		attributes := map[string]jsonDifference{}
		for _, d := range change.Attributes {
			attributes[jsonKey(d.To)] = jsonDifference{jsonValue(d.From), jsonValue(d.To)}
		}
		out.Changes = append(out.Changes, jsonChange{change, attributes})
	}
	rest, err := json.Marshal(out)
	if err != nil {
		return err
	}
	// Its members continue the object that is open.
	_, err = fmt.Fprintf(f.report, "],%s\n", mqsc.PrintableJSON(rest[1:]))
	return err
}

func jsonKey(field mqsc.Field) string { return strings.ToLower(string(field.Name)) }

func jsonValue(field mqsc.Field) json.RawMessage {
	if field.Type == mqsc.FieldNumber {
		if number, err := json.Marshal(json.Number(field.Value)); err == nil {
			return number
		}
	}
	return jsonString(field.Value)
}

func jsonString(s string) json.RawMessage {
	quoted, _ := json.Marshal(s) // a string always can be
	return mqsc.PrintableJSON(quoted)
}
