package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// A promise must not outlive the test that the manual gives for it.
func TestManualNamesOnlyRealTests(t *testing.T) {
	root, declared := os.DirFS("../.."), regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	exists := map[string]bool{}
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if story, is := strings.CutSuffix(strings.TrimPrefix(path, "testdata/"), ".txtar"); is {
			exists["TestStories/"+story] = true
		}
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(root, path)
		for _, match := range declared.FindAllSubmatch(source, -1) {
			exists[string(match[1])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	named := regexp.MustCompile("`(Test[A-Z][\\w/]+)`").FindAllStringSubmatch(manualPages(t)["guarantees"], -1)
	if len(named) == 0 {
		t.Error("guarantees.md names no test")
	}
	for _, match := range named {
		if !exists[match[1]] {
			t.Errorf("guarantees.md names %s, which does not exist", match[1])
		}
	}
}
