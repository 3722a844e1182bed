package main

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestConsole runs the stories in testdata/console/, which use the web console in
// Chromium. They have the other stories' commands, and $DRIVER, which describes itself.
func TestConsole(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err == nil {
		err = exec.Command("node", "-e", "require('playwright-core'); require('rhea')").Run()
	}
	if err != nil {
		const need = "the console's stories need chromium on PATH, playwright-core and rhea: npm install --prefix DIR playwright-core rhea, and set NODE_PATH=DIR/node_modules"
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
	browser := startBrowser(t, filepath.Join(params.Dir, "browser.js"), chromium)
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("DRIVER", driver)
		env.Setenv("BROWSER", browser)
		for _, name := range []string{"NODE_PATH", "SIDING_TEST_SCREENSHOTS"} {
			env.Setenv(name, os.Getenv(name))
		}
		return setup(env)
	}
	testscript.Run(t, params)
}

// startBrowser starts the one Chromium that the stories share, and returns the address that they connect to.
func startBrowser(t *testing.T, script, chromium string) string {
	cmd := exec.Command("node", script, chromium)
	cmd.Stderr = os.Stderr
	input, errInput := cmd.StdinPipe()
	output, errOutput := cmd.StdoutPipe()
	if err := errors.Join(errInput, errOutput, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(input.Close(), cmd.Wait()); err != nil {
			t.Errorf("the browser: %v", err)
		}
	})
	address, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("the browser did not start: %v", err)
	}
	return strings.TrimSpace(address)
}
