package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestFullDisk runs the stories in testdata/disk, in a mount namespace of their own. They have two more commands:
//
//	disk QM MIB    put the folder of a new queue manager on a file system of that size
//	hog FILE       write to a file until its file system has not a byte left
func TestFullDisk(t *testing.T) {
	const inside = "SIDING_TEST_IN_NAMESPACE"
	if os.Getenv(inside) != "" {
		params := storyParams(t)
		params.Dir = filepath.Join(params.Dir, "disk")
		params.Cmds["disk"], params.Cmds["hog"] = mountDisk, hogDisk
		testscript.Run(t, params)
		return
	}
	inNamespace := func(name string, args ...string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), "unshare", append([]string{"--map-root-user", "--mount", name}, args...)...)
		cmd.Env = append(os.Environ(), inside+"=1", "TMPDIR="+t.TempDir()) // which only this side can remove
		return cmd.CombinedOutput()
	}
	if out, err := inNamespace("mount", "-t", "tmpfs", "tmpfs", t.TempDir()); err != nil {
		if os.Getenv("SIDING_TEST_MOUNT") == "required" {
			t.Fatalf("cannot mount in a namespace: %v %s", err, out)
		}
		t.Skipf("cannot mount in a namespace: %v %s", err, out)
	}
	if out, err := inNamespace(os.Args[0], "-test.run=^TestFullDisk$"); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func mountDisk(ts *testscript.TestScript, _ bool, args []string) {
	dir := filepath.Join(ts.Getenv("SIDING_HOME"), args[0])
	ts.Check(os.MkdirAll(dir, 0o700))
	ts.Check(syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=0700,size="+args[1]+"m"))
}

func hogDisk(ts *testscript.TestScript, _ bool, args []string) {
	file, err := os.OpenFile(ts.MkAbs(args[0]), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	ts.Check(err)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	ts.Check(file.Close())
	if !errors.Is(err, syscall.ENOSPC) {
		ts.Check(err)
	}
}
