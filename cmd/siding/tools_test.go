package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestToolsForIBMMQ runs the stories in testdata/tools/, in which programs that were written for IBM MQ administer Siding.
// $PYTHON has pymqrest, and $TOOLS is that folder.
func TestToolsForIBMMQ(t *testing.T) {
	python := os.Getenv("SIDING_TEST_PYMQREST")
	if python == "" {
		t.Skip("set SIDING_TEST_PYMQREST to a Python, 3.12 or later, that has pymqrest from PyPI")
	}
	dir, err := filepath.Abs(filepath.Join("..", "..", "testdata", "tools"))
	if err != nil {
		t.Fatal(err)
	}
	params := storyParams(t)
	setup := params.Setup
	params.Dir, params.Setup = dir, func(env *testscript.Env) error {
		env.Setenv("PYTHON", python)
		env.Setenv("TOOLS", dir)
		return setup(env)
	}
	testscript.Run(t, params)
}
