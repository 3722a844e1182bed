// The stories in testdata/artemis/ are played against the real Artemis and against Siding. Each is a txtar file,
// whose parts "addresses", "address-settings" and "diverts" go into broker.xml. Its script is like this:
//
//	with jms proton                     the libraries that play it, each on its own
//	connect c
//	sender out address=$q               $ stands for a prefix that no other story or library has
//	send out body=1,2                   a step without => must succeed
//	receiver in address=$q
//	take in => 1, 2                     what the client sees, on both brokers
//	take in => nothing                  what it sees on Artemis, where Siding is meant to differ,
//	  differs "A row's name" => 3       and what it sees on Siding
//
// The name is the first cell of a row of "Deliberate differences" in docs/from-artemis.md. A refusal is seen as
// "error" and its AMQP condition. A value with spaces is quoted as in Go. The steps are the requests of
// clients_test.go, with these changes and additions:
//
//	connect    at (the member, A by default) prefetch (100 by default)
//	sender, receiver
//	           on (the latest connection by default) capabilities (queue by default, or none)
//	receiver   nolocal; for Proton priority and second (the receiver's settle mode)
//	send       body (a list: one message for each) correlation subject sequence property.NAME int.NAME
//	           replylink (reply to that link's temporary address) answering (send to the latest reply-to)
//	           for JMS kind=bytes|map|stream|object|plain
//	           for Proton long.NAME hop (a delivery annotation) @ANNOTATION=TEXT|byte:N|long:N
//	receive    wait for one message. It is seen as its body, and what show lists: count priority durable group sequence
//	           to reply correlation subject expiry PROPERTY @ANNOTATION, for JMS kind redelivered, and for Proton hop.
//	           With ? after it, a field shows only whether it is there
//	take LINK,LINK...
//	           receive as many messages as the story says, and then drain each link. "|" parts one link's from the next's.
//	           anylink hides which link got which share, and anyorder the order within a share.
//	           together shows only all the messages, sorted, and over how many links they came
//	browse ADDRESS        all that a new browser sees; it has the keys of receiver, and show
//	detach LINK           close a consumer, and keep its durable subscription
//	recover CONNECTION    for JMS
//	credit LINK           for Proton: whether a sender has "some" or "none"
//	settlemode LINK       for Proton: the receiver's settle mode in the broker's answer
//	clock start           and later "elapsed DURATION", which answers whether so much time has passed
//	learn ADDRESS queues=N consumed=N
//	                      wait until member A knows of its queues on the others, and which of them have consumers
//	await STEP            repeat a step until it gives the story's answer

package main

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

var artemisStoryDir = filepath.Join("..", "..", "testdata", "artemis")

// An artemisStory is one file of testdata/artemis/.
type artemisStory struct {
	name, file string
	libraries  []string
	steps      []artemisStep
	// xml has its parts of broker.xml, by the name of the element that they go into.
	xml map[string]string
}

// An artemisStep is a request, and what the client should see of it on each broker.
type artemisStep struct {
	line    int
	text    string
	request clientRequest
	awaited bool
	// onArtemis and onSiding are equal unless the step names a row of the deliberate differences.
	onArtemis, onSiding, row string
}

// prefix is what $ stands for when a library plays the story.
func (s artemisStory) prefix(library string) string { return s.name + "." + library + "." }

// readArtemisStories reads the stories of one folder.
func readArtemisStories(t *testing.T, folder string) (stories []artemisStory) {
	rows := deliberateDifferences(manualPages(t)["from-artemis"])
	files, _ := filepath.Glob(filepath.Join(artemisStoryDir, folder, "*.txtar")) // the pattern is valid
	if len(files) == 0 {
		t.Fatalf("%s has no stories", folder)
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		story, err := parseArtemisStory(archive, rows)
		if err != nil {
			t.Errorf("%s: %v", file, err)
			continue
		}
		story.name, story.file = strings.TrimSuffix(filepath.Base(file), ".txtar"), strings.TrimPrefix(file, "../../")
		stories = append(stories, story)
	}
	return stories
}

var markdownLink = regexp.MustCompile(`\[([^]]*)\]\([^)]*\)`)

// deliberateDifferences returns the first cell of each row of that table, without the marks of links and code.
func deliberateDifferences(page string) (rows []string) {
	_, section, _ := strings.Cut(page, "\n## Deliberate differences\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for line := range strings.Lines(section) {
		if cells := strings.Split(line, "|"); len(cells) > 2 && strings.Trim(cells[1], " -") != "" {
			rows = append(rows, strings.ReplaceAll(markdownLink.ReplaceAllString(strings.TrimSpace(cells[1]), "$1"), "`", ""))
		}
	}
	return rows
}

func parseArtemisStory(archive *txtar.Archive, rows []string) (artemisStory, error) {
	story := artemisStory{xml: map[string]string{}}
	for _, part := range archive.Files {
		if !slices.Contains([]string{"addresses", "address-settings", "diverts"}, part.Name) {
			return story, fmt.Errorf("broker.xml has no place for the part %q", part.Name)
		}
		story.xml[part.Name] = string(part.Data)
	}
	for i, line := range strings.Split(string(archive.Comment), "\n") {
		if err := story.parseLine(i+1, strings.TrimSpace(line), rows); err != nil {
			return story, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(story.libraries) == 0 || !slices.ContainsFunc(story.steps, func(s artemisStep) bool { return s.onArtemis != "" }) {
		return story, errors.New("a story must name a library, and say what it sees")
	}
	return story, nil
}

// storyWord is a word of a step, which may end in a quotation.
var storyWord = regexp.MustCompile("[^\\s\"`]*(\"[^\"]*\"|`[^`]*`)|\\S+")

func unquoted(word string) string {
	if text, err := strconv.Unquote(word); err == nil {
		return text
	}
	return word
}

func (s *artemisStory) parseLine(number int, line string, rows []string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	text, answer, _ := strings.Cut(line, " => ")
	text, awaited := strings.CutPrefix(text, "await ")
	words := storyWord.FindAllString(text, -1)
	switch {
	case len(words) < 2:
		return errors.New("a step needs a verb and a name")
	case words[0] == "with":
		s.libraries = words[1:]
		return nil
	case words[0] == "differs":
		return s.addDifference(unquoted(words[1]), answer, rows)
	}
	request := clientRequest{Verb: words[0], Name: unquoted(words[1]), With: map[string]string{}}
	for _, word := range words[2:] {
		key, value, _ := strings.Cut(word, "=")
		request.With[key] = unquoted(value)
	}
	s.steps = append(s.steps, artemisStep{line: number, text: text, request: request, awaited: awaited, onArtemis: answer, onSiding: answer})
	return nil
}

func (s *artemisStory) addDifference(row, onSiding string, rows []string) error {
	if !slices.Contains(rows, row) {
		return fmt.Errorf("%q is not a row of the deliberate differences in docs/from-artemis.md", row)
	}
	if len(s.steps) == 0 {
		return errors.New("differs must follow a step")
	}
	step := &s.steps[len(s.steps)-1]
	if step.onArtemis == "" || onSiding == "" || onSiding == step.onArtemis {
		return errors.New("a difference must say what each broker shows, and the two must differ")
	}
	step.row, step.onSiding = row, onSiding
	return nil
}

// expanded returns the step's request with a prefix in place of each $.
func (s artemisStep) expanded(prefix string) clientRequest {
	r := clientRequest{Verb: s.request.Verb, Name: strings.ReplaceAll(s.request.Name, "$", prefix), With: maps.Clone(s.request.With)}
	for key, value := range r.With {
		r.With[key] = strings.ReplaceAll(value, "$", prefix)
	}
	return r
}
