package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/siding-mq/siding/xmitq"
)

func TestClaimingBlocksChangesNoByte(t *testing.T) {
	const size = 1 << 20
	path, written := filepath.Join(t.TempDir(), "log"), bytes.Repeat([]byte("entry"), 2000)
	if err := errors.Join(os.WriteFile(path, written, 0o600), os.Truncate(path, size)); err != nil {
		t.Fatal(err)
	}
	if errors.Is(unix.Madvise(nil, unix.MADV_POPULATE_WRITE), unix.EINVAL) {
		t.Skip("claiming blocks needs Linux 5.14")
	}
	claimBlocks(path, 512, 2*size) // over what is written, and past the end
	if used := usedBytes(must(os.Stat(path))(t)); used < size {
		t.Errorf("%d bytes of %d have blocks", used, size)
	}
	if want := append(written, make([]byte, size-len(written))...); !bytes.Equal(must(os.ReadFile(path))(t), want) {
		t.Error("the file has changed")
	}
}

// BenchmarkSmallCommits reports the time for a commit of a few 1 KiB messages, and what the kernel writes for it.
func BenchmarkSmallCommits(b *testing.B) {
	for _, messages := range []int{1, 8} {
		b.Run(fmt.Sprint(messages), func(b *testing.B) { commitSmall(b, messages) })
	}
}

func commitSmall(b *testing.B, messages int) {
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
		for range messages {
			id := s.NextID()
			ref := xmitq.Ref{ID: id, Order: xmitq.NewOrder(0, id), Size: uint32(len(body)), Flags: xmitq.Persistent}
			s.SaveBody(ref, body)
			s.SaveMessage(place, ref, xmitq.Position{})
		}
		if err := s.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric((writtenKiB()-before)/float64(b.N), "KiB-written/op")
}
