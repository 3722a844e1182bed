package store

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/siding-mq/siding/xmitq"
)

// BenchmarkSmallCommits reports what the kernel writes for a commit of one 1 KiB message.
func BenchmarkSmallCommits(b *testing.B) {
	s, err := open(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.close() }()
	writtenKiB := func() float64 {
		var usage unix.Rusage
		if err := unix.Getrusage(unix.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return float64(usage.Oublock) / 2
	}
	body, place, before := make([]byte, 1024), s.NextID(), writtenKiB()
	for b.Loop() {
		id := s.NextID()
		ref := xmitq.Ref{ID: id, Order: xmitq.NewOrder(0, id), Size: uint32(len(body)), Flags: xmitq.Persistent}
		s.SaveBody(ref, body)
		s.SaveMessage(place, ref, xmitq.Position{})
		if err := s.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric((writtenKiB()-before)/float64(b.N), "KiB-written/op")
}
