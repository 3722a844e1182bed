// Breakages shows that Siding's checks can fail. It breaks the product on purpose, one
// way at a time, and expects a named test to fail for a named reason. The changed
// file reaches the compiler as an overlay, so the source is never touched.
//
//	go run ./cmd/chaos/breakages [PATTERN]
//
// PATTERN is a regular expression that picks breakages by name. Those that are tried
// on real processes need Linux, strace, and what it takes to cut the power: root, loop devices and mkfs.ext4.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// A check is one test of one package. Flags may follow the test's name.
type check struct{ pkg, test string }

func (c check) String() string { return c.pkg + " " + c.test }

// A breakage replaces the one place that has the text old, in the files that match a pattern.
type breakage struct {
	name            string
	files, old, new string
	check           check
	// symptom matches what the check must say. Failing to build, or for another reason, is no catch.
	symptom string
}

func main() {
	if err := run(strings.Join(os.Args[1:], "|")); err != nil {
		fmt.Fprintln(os.Stderr, "breakages:", err)
		os.Exit(1)
	}
}

func run(pattern string) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	tried, missed := 0, 0
	sound := map[check]bool{}
	for _, b := range breakages {
		if !wanted.MatchString(b.name) {
			continue
		}
		// A check that fails anyway would seem to catch everything.
		if !sound[b.check] {
			if output, err := b.check.run(root); err != nil {
				return fmt.Errorf("%v fails with nothing broken (%w):\n%s", b.check, err, output)
			}
			sound[b.check] = true
		}
		tried++
		began := time.Now()
		if symptom, err := b.try(root); err != nil {
			missed++
			fmt.Printf("FAILED  %s: %v\n", b.name, err)
		} else {
			fmt.Printf("caught  %s\n        by %v in %.0fs: %s\n", b.name, b.check, time.Since(began).Seconds(), symptom)
		}
	}
	switch {
	case tried == 0:
		return fmt.Errorf("no breakage has a name that matches %q", pattern)
	case missed > 0:
		return fmt.Errorf("%d of %d were not caught", missed, tried)
	}
	fmt.Printf("%d of %d caught\n", tried, tried)
	return nil
}

func moduleRoot() (string, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/siding-mq/siding").Output()
	if err != nil {
		return "", fmt.Errorf("run this inside Siding's repository, with go on the PATH: %w", err)
	}
	return string(bytes.TrimSpace(dir)), nil
}

// apply returns the file to replace, and its broken text.
func (b breakage) apply(root string) (path string, broken []byte, err error) {
	names, err := fs.Glob(os.DirFS(root), b.files)
	if err != nil {
		return "", nil, err
	}
	places := 0
	for _, name := range names {
		source, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return "", nil, err
		}
		if n := bytes.Count(source, []byte(b.old)); n > 0 && !strings.HasSuffix(name, "_test.go") {
			path, broken, places = filepath.Join(root, name), bytes.Replace(source, []byte(b.old), []byte(b.new), 1), places+n
		}
	}
	if places != 1 {
		return "", nil, fmt.Errorf("it no longer applies: %q is in %s %d times, not once; bring cmd/chaos/breakages/table.go up to date", b.old, b.files, places)
	}
	return path, broken, nil
}

// try runs the check on the broken product, and returns the symptom that it reported.
func (b breakage) try(root string) (symptom string, err error) {
	path, broken, err := b.apply(root)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp("", "siding-breakage")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	file, overlay := filepath.Join(scratch, "broken.go"), filepath.Join(scratch, "overlay.json")
	listing, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: file}})
	if err = errors.Join(err, os.WriteFile(file, broken, 0o600), os.WriteFile(overlay, listing, 0o600)); err != nil {
		return "", err
	}
	// GOFLAGS also reaches a test that builds the binary for itself.
	return b.judge(b.check.run(root, fmt.Sprintf("GOFLAGS=%s '-overlay=%s'", os.Getenv("GOFLAGS"), overlay)))
}

// judge takes the check's output, and its error if it failed.
func (b breakage) judge(output []byte, failure error) (string, error) {
	symptom := regexp.MustCompile(b.symptom).Find(output)
	switch {
	case failure == nil:
		return "", fmt.Errorf("%v still passes", b.check)
	case symptom == nil:
		return "", fmt.Errorf("%v failed, but not with %q:\n%s", b.check, b.symptom, output)
	}
	return string(symptom), nil
}

func (c check) run(root string, env ...string) ([]byte, error) {
	words := strings.Fields(c.test)
	args := []string{"test", "-count=1", "-vet=off", "-run", "^" + strings.ReplaceAll(words[0], "/", "$/^") + "$", c.pkg}
	cmd := exec.Command("go", append(args, words[1:]...)...)
	// A check that is skipped would seem to pass.
	cmd.Dir, cmd.Env = root, append(append(os.Environ(), "SIDING_TEST_STRACE=required", "SIDING_TEST_POWER=required"), env...)
	return cmd.CombinedOutput()
}
