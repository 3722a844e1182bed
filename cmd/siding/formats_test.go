package main

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var newFormat = flag.String("new-format", "", "make testdata/formats/`NAME` with this build")

var formatsDir = filepath.Join("..", "..", "testdata", "formats")

// runFormatStory runs a story with $FORMAT_DIR naming one format's folder.
func runFormatStory(t *testing.T, story, dir string) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		t.Fatal(err)
	}
	params := storyParams(t)
	setup := params.Setup
	params.Dir, params.Files = "", []string{filepath.Join(formatsDir, story)}
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("FORMAT_DIR", dir)
		return setup(env)
	}
	testscript.Run(t, params)
}

func TestEveryFormatOpensWhole(t *testing.T) {
	if *newFormat != "" {
		dir := filepath.Join(formatsDir, *newFormat)
		// What has been released is never made again.
		if err := os.Mkdir(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		t.Run("new", func(t *testing.T) { runFormatStory(t, "make.txtar", dir) })
	}
	backups, _ := filepath.Glob(filepath.Join(formatsDir, "*", "backup"))
	if len(backups) == 0 {
		t.Fatal("there is no test data")
	}
	for _, backup := range backups {
		dir := filepath.Dir(backup)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			runFormatStory(t, "open.txtar", dir)
			runFormatStory(t, "dump.txtar", dir)
		})
	}
}

func TestADeadLetterStoredWithAnExpiryIsKept(t *testing.T) {
	runFormatStory(t, "dead_letter.txtar", filepath.Join(formatsDir, "1"))
}
