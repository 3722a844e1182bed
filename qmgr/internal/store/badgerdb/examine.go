package badgerdb

import (
	"errors"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
)

// examined is the source that reads the files of a folder that is not open.
type examined struct {
	files *badgerfile.Examined
	// listed has the writes that Upgrade would make.
	listed map[string][]byte
}

// Examine returns what can be read of a folder that is not open, however damaged, and changes nothing.
// It reports each damaged file, perhaps more than once. If the header is lost, the view's has only a LastID.
func Examine(dir string, report func(damage error)) (*View, error) {
	files, err := badgerfile.Examine(dir, report)
	if err != nil {
		return nil, err
	}
	x := &examined{files: files, listed: map[string][]byte{}}
	_, writes, errJournal := readJournal(files.Value)
	for _, w := range writes {
		x.listed[string(w.key)] = w.value
	}
	header, errHeader := x.header(dir)
	for _, err := range []error{errJournal, errHeader} {
		if errors.Is(err, store.ErrDamaged) {
			report(err)
		} else if err != nil {
			return nil, err
		}
	}
	return newView(x, header), nil
}

func (x *examined) header(dir string) (h Header, err error) {
	data, err := x.read(headerKey)
	if errors.Is(err, badger.ErrKeyNotFound) {
		if len(x.keys("")) == 0 {
			return h, nil
		}
		err = durable.Damaged(dir, "has no header")
	}
	if err == nil {
		if h, err = decodeHeader(data); err == nil {
			return h, nil
		}
	}
	h = Header{}
	for _, key := range x.keys(string(messagePrefix)) {
		h.LastID = max(h.LastID, min(keyID([]byte(key)), store.MaxID/2/pageIDs)*pageIDs)
	}
	return h, err
}

// keys returns those with a prefix that Siding could have written, in order.
func (x *examined) keys(prefix string) []string {
	keys := x.files.Keys(prefix)
	for key := range x.listed {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		value, isListed := x.listed[key]
		return isListed && value == nil || !wellFormedKey([]byte(key))
	})
}

func (x *examined) scan(prefix []byte, visit func(scanned) error) error {
	for _, key := range x.keys(string(prefix)) {
		s := scanned{key: []byte(key)}
		if prefix[0] != valuePrefix {
			s.value, s.err = x.read(s.key)
		}
		if err := visit(s); err != nil {
			return err
		}
	}
	return nil
}

func (x *examined) read(key []byte) ([]byte, error) {
	switch value, isListed := x.listed[string(key)]; {
	case !isListed:
		return x.files.Value(key)
	case value == nil:
		return nil, badger.ErrKeyNotFound
	default:
		return value, nil
	}
}

func (x *examined) release() {}
