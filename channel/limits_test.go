package channel

import (
	"path/filepath"
	"strings"
	"testing"
)

// The others are only counted, since thousands of handshakes would take minutes.
func TestTheLimitOfIncomingChannelsIsNamed(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	receiver, caller := network(t, key, "B", "B"), network(t, key, "A", "A")
	target := listen(t, receiver)
	receiver.incoming.Add(maxConnections - 1)
	_, err := caller.Call(t.Context(), target)
	check(t, err)
	receiver.incoming.Add(1)
	if _, err := caller.Call(t.Context(), target); err == nil || !strings.Contains(err.Error(), "limit of 4096 incoming channels") {
		t.Errorf("got %v", err)
	}
}
