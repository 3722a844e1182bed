package main

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var estate = flag.Bool("estate", false, "run TestEstate, which takes about a minute")

// TestEstate runs testdata/estate/story.sh, which says what it demands.
func TestEstate(t *testing.T) {
	if !*estate {
		t.Skip("it needs -estate")
	}
	if os.Getenv("SIDING_TEST_RELEASED") == "" {
		t.Fatal("SIDING_TEST_RELEASED must name the first release's binary")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../testdata/estate")); err != nil {
		t.Fatal(err)
	}
	inNetworkNamespaceFor(t, 5*time.Minute, dir, ". ./story.sh")
	sent, err := os.ReadFile(filepath.Join(dir, "all-sent"))
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d messages arrived once each", bytes.Count(sent, []byte("\n")))
}
