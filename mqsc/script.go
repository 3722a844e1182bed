package mqsc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxCommandBytes bounds one command with all its lines.
const MaxCommandBytes = 1 << 20

const blanks = " \t\r"

// Statement is the text of one command, not yet checked. A comment or a blank
// line between commands is a Statement too, with no Text, so that it can be echoed.
type Statement struct {
	// Line is the number of the first line, and Lines are the lines as they were typed.
	Line  int
	Lines []string
	// Text is the command with its lines joined.
	Text string
	// Ignored is what followed a semicolon, unless that was a comment.
	Ignored string

	joins []join
	// fault says why the command cannot be run, whatever its words are.
	fault string
}

// join marks where a line begins in a Statement's Text, and how many blanks were dropped before that.
type join struct{ offset, line, indent int }

// IsEmpty reports whether there is no command in the statement.
func (s Statement) IsEmpty() bool { return s.Text == "" && s.fault == "" }

// IsEnd reports whether the statement ends the session.
func (s Statement) IsEnd() bool {
	word := upper(strings.Trim(s.Text, blanks))
	return s.fault == "" && (word == "END" || word == "EXIT" || word == "QUIT")
}

// errorAt places a problem at an offset in Text.
func (s Statement) errorAt(offset int, problem string) *SyntaxError {
	at := join{line: max(s.Line, 1)}
	for _, j := range s.joins {
		if j.offset <= offset {
			at = j
		}
	}
	return &SyntaxError{Line: at.line, Column: at.indent + utf8.RuneCountInString(s.Text[at.offset:offset]) + 1, Problem: problem}
}

var placeholder = regexp.MustCompile(`\$\{[^{}']{1,64}\}|\{\{[^{}']{1,64}\}\}`)

// Remarks says what is valid in a command, and yet unlikely to be what its writer meant.
func (s Statement) Remarks() []string {
	var remarks []string
	if found := placeholder.FindString(s.Text); found != "" && !HoldsSecret(s.Text) {
		remarks = append(remarks, found+" looks like a placeholder that was not filled in. In quotes it is taken as it stands.")
	}
	if s.Ignored != "" {
		remarks = append(remarks, "the text after ; is ignored. Start each command on a line of its own.")
	}
	return remarks
}

// Joiner makes statements of lines. Its zero value is ready for line 1.
type Joiner struct {
	line      int
	statement Statement
	text      []byte
	size      int
	// marker is the + or - that ended the last line, or 0 between commands.
	marker byte
	quoted bool
	// refused is set while the rest of an oversized command goes by.
	refused bool
}

// Continues reports whether a command is waiting for more lines.
func (j *Joiner) Continues() bool { return j.marker != 0 }

// Pending returns the text of that command so far.
func (j *Joiner) Pending() string { return string(j.text) }

// Drop forgets the command that is being joined.
func (j *Joiner) Drop() { *j = Joiner{line: j.line} }

// Add takes the next line, and returns a statement if the line completes one.
func (j *Joiner) Add(line string) (Statement, bool) {
	j.line++
	// Files that were joined end to end have a byte order mark where each began.
	line = strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "\uFEFF")
	trimmed := strings.Trim(line, blanks)
	if !j.Continues() {
		j.statement.Line = j.line
	}
	if strings.Contains(trimmed, "\r") {
		// Otherwise a first comment would swallow a whole file of such lines in silence.
		j.statement.fault = "a carriage return stands alone: expected lines that end in LF or CRLF"
	}
	// In a continued command, an indented * may be a generic name.
	comment := strings.HasPrefix(line, "*") || !j.Continues() && strings.HasPrefix(trimmed, "*")
	switch {
	case comment || trimmed == "":
	case trimmed[0] == '#' && !j.quoted:
		// The line is an error, but it is treated as a comment is: its quotes and
		// its last character must not join it to other lines.
		if j.Continues() {
			j.text = append(j.text, ' ')
		}
		j.join(strings.Index(line, "#"), "# ")
	default:
		j.append(line)
	}
	j.size += len(line) + 1
	if j.size > MaxCommandBytes+1 {
		return j.refuseOversized()
	}
	j.statement.Lines = append(j.statement.Lines, line)
	if j.Continues() {
		return Statement{}, false
	}
	return j.finish(), true
}

func (j *Joiner) append(line string) {
	indent := 0
	if j.marker != '-' {
		indent = len(line) - len(strings.TrimLeft(line, blanks))
		line = line[indent:]
	}
	ended := false
	for i := 0; i < len(line) && !ended; i++ {
		switch {
		case line[i] == '\'':
			j.quoted = !j.quoted
		case line[i] == ';' && !j.quoted:
			if rest := strings.Trim(line[i+1:], blanks+";"); !strings.HasPrefix(rest, "*") {
				j.statement.Ignored = rest
			}
			line, ended = line[:i], true
		}
	}
	line = strings.TrimRight(line, blanks)
	j.marker = 0
	if last := len(line) - 1; last >= 0 && (line[last] == '+' || line[last] == '-') {
		if !ended {
			j.marker = line[last]
		}
		line = line[:last]
	}
	j.join(indent, line)
}

func (j *Joiner) join(indent int, text string) {
	j.statement.joins = append(j.statement.joins, join{len(j.text), j.line, indent})
	j.text = append(j.text, text...)
}

// refuseOversized reports a command that is too long as soon as it passes
// the limit. The rest of it is read and thrown away.
func (j *Joiner) refuseOversized() (Statement, bool) {
	first := !j.refused
	statement := Statement{Line: j.statement.Line, fault: tooLong}
	j.statement, j.text, j.refused = Statement{}, nil, true
	if !j.Continues() {
		j.Drop()
	}
	return statement, first
}

var tooLong = fmt.Sprintf("the command is longer than the limit of %d MiB", MaxCommandBytes>>20)

func (j *Joiner) finish() Statement {
	statement := j.statement
	statement.Text = strings.TrimRight(string(j.text), blanks)
	j.Drop()
	return statement
}

// End takes the end of the input. A command that was still waiting for a line
// may have been cut short, so it is returned as one that Parse refuses.
func (j *Joiner) End() (Statement, bool) {
	if !j.Continues() || j.refused {
		j.Drop()
		return Statement{}, false
	}
	j.statement.fault = fmt.Sprintf("the input ends after %c: expected the rest of the command on the next line", j.marker)
	return j.finish(), true
}

// Reader reads the statements of a script. It never reads further than it must,
// so a program can hold a pipe open and send one command at a time.
type Reader struct {
	input  *bufio.Reader
	joiner Joiner
	// long is the start of a line that passed the limit and has not ended yet.
	long []byte
}

// NewReader reads UTF-8, or UTF-16 that starts with a byte order mark.
func NewReader(script io.Reader) *Reader {
	return &Reader{input: bufio.NewReader(transform.NewReader(script, unicode.BOMOverride(unicode.UTF8.NewDecoder())))}
}

// Next returns the next statement, or io.EOF.
func (r *Reader) Next() (Statement, error) {
	var line []byte
	for {
		part, err := r.input.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !more && !errors.Is(err, io.EOF) {
			return Statement{}, err
		}
		switch {
		case r.long != nil && more:
			continue
		case r.long != nil:
			// Keep only the start and the end of a line that is too long. They are enough to tell whether it is continued.
			line, r.long = append(r.long, part...), nil
		default:
			line = append(line, part...)
		}
		if more && len(line) > MaxCommandBytes {
			r.long, line = line, nil
			if !r.joiner.refused {
				r.joiner.refused = true
				return Statement{Line: r.firstLine(), fault: tooLong}, nil
			}
		}
		if more {
			continue
		}
		if len(line) > 0 {
			if statement, ok := r.joiner.Add(string(line)); ok {
				return statement, nil
			}
		}
		if err != nil {
			if statement, ok := r.joiner.End(); ok {
				return statement, nil
			}
			return Statement{}, io.EOF
		}
		line = line[:0]
	}
}

// Ready returns the next statement if all of it has been read already. It never waits.
func (r *Reader) Ready() (Statement, bool) {
	for r.long == nil {
		// Neither call can fail within what is buffered.
		buffered, _ := r.input.Peek(r.input.Buffered())
		if bytes.IndexByte(buffered, '\n') < 0 {
			break
		}
		line, _ := r.input.ReadString('\n')
		if statement, ok := r.joiner.Add(line); ok {
			return statement, true
		}
	}
	return Statement{}, false
}

func (r *Reader) firstLine() int {
	if r.joiner.Continues() {
		return r.joiner.statement.Line
	}
	return r.joiner.line + 1
}
