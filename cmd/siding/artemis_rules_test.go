package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// This needs no Artemis, so whoever renames a row of the deliberate differences hears of it at once.
func TestArtemisStoriesAreWellFormed(t *testing.T) {
	played := 0
	for _, top := range topologies {
		played += len(readArtemisStories(t, top.folder))
	}
	files, _ := filepath.Glob(filepath.Join(artemisStoryDir, "*", "*.txtar")) // the pattern is valid
	if played != len(files) {
		t.Errorf("of %d stories, only %d would be played", len(files), played)
	}
}

func TestOnlyADeliberateDifferenceFromArtemisPasses(t *testing.T) {
	const page = "\n## Deliberate differences\n\n| | Artemis | Siding |\n|---|---|---|\n| A [late](x.md) `put` | a | b |\n\n## More\n| Other | a | b |\n"
	rows := deliberateDifferences(page)
	if !slices.Equal(rows, []string{"A late put"}) {
		t.Fatalf("the rows are %q", rows)
	}
	const alike, unlike = "take in => 1", "take in => 1\n differs \"A late put\" => 2"
	for _, c := range []struct{ script, onArtemis, onSiding, fault string }{
		{alike, "1", "1", ""},
		{alike, "1", "2", "names no deliberate difference"},
		{alike, "2", "2", "says that Artemis shows"},
		{unlike, "1", "2", ""},
		{unlike, "1", "1", "no longer occurs"},
		{unlike, "1", "3", "Siding should show"},
		{unlike, "3", "2", "says that Artemis shows"},
		{alike + "\n differs Other => 2", "1", "2", "is not a row"},
		{alike + "\n differs \"A late put\" => 1", "1", "1", "the two must differ"},
		{alike + "\n differs \"A late put\"", "1", "2", "what each broker shows"},
		{"close in", succeeded, succeeded, "say what it sees"},
	} {
		var report string
		if story, err := parseArtemisStory(txtar.Parse([]byte("with jms\n"+c.script)), rows); err != nil {
			report = err.Error()
		} else {
			report = story.compare([]observation{{seen: c.onArtemis}}, []observation{{seen: c.onSiding}})
		}
		if !strings.Contains(report, c.fault) || c.fault == "" && report != "" {
			t.Errorf("%q, with %s on Artemis and %s on Siding, gives %q; want %q", c.script, c.onArtemis, c.onSiding, report, c.fault)
		}
	}
}
