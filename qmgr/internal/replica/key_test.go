package replica_test

import (
	"os"
	"testing"
)

func TestInstancesThatRunFollowAChangeOfTheClusterKey(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, replicas []string) {
		g.stop(replicas[0])
		g.check(os.Remove(g.keyFile)) // so that the start makes a new one
		g.start(replicas[0])
		g.put(1)
		g.settle()
	})
}
