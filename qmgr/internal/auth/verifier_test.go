package auth

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var here, elsewhere = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")

func cheapHash(password string) *Hash {
	h := &Hash{Passes: 1, MemoryKiB: 8, Salt: []byte("salt for " + password)}
	h.Key = h.derive(password)
	return h
}

func TestRememberedPasswordNeedsNoHashingAndEndsWithItsHash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, old := NewVerifier(), cheapHash("old")
		try := func(password string, hash *Hash, want error) {
			t.Helper()
			if err := v.Verify(t.Context(), here, "app", password, hash, 0); !errors.Is(err, want) {
				t.Errorf("%q: %v, want %v", password, err, want)
			}
		}
		try("old", old, nil)
		try("Old", old, ErrPassword)
		try("old", cheapHash("new"), ErrPassword)
		try("old", nil, ErrPassword)
		try("", nil, ErrPassword)
		for range maxHashing {
			v.hashing <- struct{}{}
		}
		try("old", old, nil)
		try("other", old, ErrBusy)
		synctest.Wait()
	})
}

func TestWrongPasswordsFromOneHostTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, hash, start := NewVerifier(), cheapHash("right"), time.Now()
		var guesses sync.WaitGroup
		for range 5 {
			guesses.Go(func() {
				if err := v.Verify(t.Context(), here, "app", "wrong", hash, time.Second); !errors.Is(err, ErrPassword) {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		if err := v.Verify(t.Context(), elsewhere, "app", "right", hash, time.Second); err != nil || time.Since(start) != 0 {
			t.Errorf("another host waited %v: %v", time.Since(start), err)
		}
		// Being remembered must not let a guess be tested out of turn.
		hurried, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if err := v.Verify(hurried, here, "app", "right", hash, time.Second); !errors.Is(err, ErrBusy) {
			t.Errorf("out of turn: %v", err)
		}
		guesses.Wait()
		if err := v.Verify(t.Context(), here, "app", "right", hash, time.Second); err != nil || time.Since(start) != 5*time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		if len(v.queues) != 0 {
			t.Errorf("%d lines are left", len(v.queues))
		}
	})
}

func TestHashesAreSalted(t *testing.T) {
	a, errA := NewHash("same")
	b, errB := NewHash("same")
	if errA != nil || errB != nil || string(a.Key) == string(b.Key) || !a.matches("same") || a.matches("other") {
		t.Errorf("%v, %v: %+v, %+v", errA, errB, a, b)
	}
}
