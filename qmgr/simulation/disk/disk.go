// Package disk gives tests a file system whose power they can cut: ext4, in an image file, on a loop device.
// It needs Linux, root and mkfs.ext4. It is for Siding's own tests, and may change in any release.
//
// The file system has no mount point, and is reached only through a descriptor of the process that made it. So
// however that process ends, the kernel unmounts it and frees the loop device once nobody has a file open there.
package disk

import (
	"os"
	"testing"
)

// Loss is how much a power cut takes of what has not been synced.
type Loss string

// The kinds of loss.
const (
	// LoseAll takes all that the kernel had not written of its own accord.
	LoseAll Loss = "all that was not synced"
	// LoseData keeps the names and lengths of files, and not their bytes.
	LoseData Loss = "the bytes that were not synced"
	// LoseSomeData keeps some of the bytes too, at random, so that a write may be torn or overtaken by a later one.
	LoseSomeData Loss = "some of the bytes that were not synced"
)

// Losses lists them.
var Losses = []Loss{LoseAll, LoseData, LoseSomeData}

// Required reports whether a machine that cannot make a disk must fail the tests that need one.
func Required() bool { return os.Getenv("SIDING_TEST_POWER") == "required" }

// ForTest returns a disk that lasts as long as a test, or skips the test.
func ForTest(t testing.TB) *Disk {
	t.Helper()
	d, err := New(t.TempDir() + "/image")
	if err != nil && Required() {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}
