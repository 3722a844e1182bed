package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Two tables of one name would read, overwrite and delete each other's records.
func TestNoTwoTablesOfTheStoreShareAName(t *testing.T) {
	declaration := regexp.MustCompile(`Table(?:\[.*\])? += ("\w+")`)
	source, declaredIn := os.DirFS("../../qmgr"), map[string]string{}
	err := fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		// Package maint repeats the names of the tables that it reads.
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "maint/") {
			return err
		}
		text, err := fs.ReadFile(source, path)
		for _, match := range declaration.FindAllStringSubmatch(string(text), -1) {
			if other := declaredIn[match[1]]; other != "" {
				t.Errorf("%s and %s each have a table %s", other, path, match[1])
			}
			declaredIn[match[1]] = path
		}
		return err
	})
	if err != nil || declaredIn[`"group"`] == "" || declaredIn[`"membership"`] == "" {
		t.Fatalf("the tables were not all found: %v, %v", declaredIn, err)
	}
}
