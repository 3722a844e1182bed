//go:build linux

package main

import (
	"context"
	"time"
)

// waitLimit bounds each wait for what should happen promptly, on a machine however busy.
const waitLimit = 90 * time.Second

// eventually polls until check returns nil, and returns its last error if waitLimit runs out.
func eventually(ctx context.Context, check func() error) error {
	deadline := time.Now().Add(waitLimit)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		if !sleep(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}

// sleep reports whether ctx outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err() == nil
}
