package main

import (
	"errors"
	"strings"
	"testing"
)

func TestEveryBreakageStillApplies(t *testing.T) {
	root, err := moduleRoot()
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range breakages {
		if _, _, err := b.apply(root); err != nil {
			t.Errorf("%s: %v", b.name, err)
		}
	}
	for _, old := range []string{"text that is not there", "func "} {
		stale := breakage{files: "xmitq/lane.go", old: old}
		if _, _, err := stale.apply(root); err == nil || !strings.Contains(err.Error(), "no longer applies") {
			t.Errorf("replacing %q gave %v", old, err)
		}
	}
}

func TestOnlyAFailureWithTheSymptomIsACatch(t *testing.T) {
	b, failed := breakage{symptom: doubled}, errors.New("exit status 1")
	for _, c := range []struct {
		output  string
		failure error
		caught  bool
	}{
		{"doubled: message 7 was consumed 2", failed, true},
		{"doubled: message 7 was consumed 2", nil, false},
		{"breaches: lost 1, doubled 0", failed, false},
		{"FAIL [build failed]", failed, false},
	} {
		if _, err := b.judge([]byte(c.output), c.failure); (err == nil) != c.caught {
			t.Errorf("%q with failure %v: %v", c.output, c.failure, err)
		}
	}
}
