package badgerfile

import (
	"testing"

	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
)

// A log's entry and a table's block are read from damaged files, so any bytes must give parts of themselves or nothing.
func FuzzDamagedFile(f *testing.F) {
	builder := table.NewTableBuilder(table.Options{BlockSize: 4096, Compression: options.None})
	defer builder.Close()
	for _, key := range []string{"ra", "rb"} {
		builder.Add(y.KeyWithTs([]byte(key), 7), y.ValueStruct{Value: []byte("value")}, 0)
	}
	f.Add(builder.Finish())
	f.Add([]byte("\x00\x00\x09\x05\x00r12345678valuesums"))
	f.Fuzz(func(t *testing.T, data []byte) {
		expectWithin := func(e fileEntry) {
			if len(e.key) == 0 || len(e.key)+versionBytes > len(data) || len(e.value) > len(data) {
				t.Fatalf("%d bytes gave the key %q and the value %q", len(data), e.key, e.value)
			}
		}
		if e, ok := wholeEntry(data); ok {
			expectWithin(e)
		}
		for end := range len(data) + 1 {
			if b, ok := blockEnding(data[:end]); ok {
				b.entries(b.begin(), expectWithin)
			}
		}
	})
}
