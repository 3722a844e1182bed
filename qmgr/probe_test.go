package qmgr

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestProbesFollowTheStore(t *testing.T) {
	dir := t.TempDir()
	m, err := Open(Config{Name: "QM1", Dir: dir, KeyFile: filepath.Join(dir, "key"), Isolated: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = m.Close() }() // which reports the failure made below
	if err := errors.Join(m.Sync(), m.Alive(), m.Ready()); err != nil {
		t.Fatal(err)
	}

	began, outcome, ended := make(chan struct{}, 1), make(chan error), make(chan error)
	m.InterceptCommits(func(func() error) error {
		began <- struct{}{}
		return <-outcome
	})
	go func() { ended <- m.SetApplied("file", "digest") }()
	<-began
	if status, err := m.StoreStatus(); err != nil || status.Committing <= 0 {
		t.Errorf("a commit hangs, but the status is %+v, %v", status, err)
	}
	if alive, ready := m.Alive(), m.ready(0); alive != nil || ready == nil {
		t.Errorf("while a commit hangs, alive: %v, ready: %v", alive, ready)
	}

	outcome <- errors.New("I/O error")
	if err := <-ended; err == nil {
		t.Error("a change succeeded though its commit failed")
	}
	for _, err := range []error{m.Alive(), m.Ready()} {
		if err == nil || strings.Contains(err.Error(), dir) {
			t.Errorf("after a failed commit a probe must fail, and name nothing: %v", err)
		}
	}
}
