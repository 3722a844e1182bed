package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestConsole runs the stories in testdata/console/, which use the web console in
// Chromium. They have the other stories' commands, and $DRIVER, which describes itself.
func TestConsole(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err == nil {
		err = exec.Command("node", "-e", "require('playwright-core')").Run()
	}
	if err != nil {
		const need = "the console's stories need chromium on PATH, and playwright-core: npm install --prefix DIR playwright-core, and set NODE_PATH=DIR/node_modules"
		if os.Getenv("SIDING_TEST_BROWSER") == "required" {
			t.Fatalf("%s (%v)", need, err)
		}
		t.Skip(need)
	}
	params := storyParams(t)
	params.Dir = filepath.Join(params.Dir, "console")
	driver, err := filepath.Abs(filepath.Join(params.Dir, "driver.js"))
	if err != nil {
		t.Fatal(err)
	}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("DRIVER", driver)
		env.Setenv("CHROMIUM", chromium)
		// Chromium puts a socket in its temporary folder, and a story's has too long a path for one.
		env.Setenv("BROWSER_TMPDIR", os.TempDir())
		for _, name := range []string{"NODE_PATH", "SIDING_TEST_SCREENSHOTS"} {
			env.Setenv(name, os.Getenv(name))
		}
		return setup(env)
	}
	testscript.Run(t, params)
}
