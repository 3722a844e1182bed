package demo

import "testing"

func TestDemosAtOnceShareNoPort(t *testing.T) {
	// Chosen at random, the ports of so many would nearly always meet.
	const demos = 40
	t.Setenv("TMPDIR", t.TempDir())
	taken := map[int]bool{}
	for range demos {
		s, err := newStage(t.Context(), t.Output(), false)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := s.close(); err != nil {
				t.Error(err)
			}
		})
		for _, m := range s.processes() {
			for _, port := range []int{m.port, m.instancePort} {
				if taken[port] || (port-lowestPort)%blockPorts == 0 {
					t.Errorf("port %d is given twice, or is a block's claim", port)
				}
				taken[port] = true
			}
		}
	}
}
