package catalog

import (
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// Excerpt is the definitions of some families, read from a store that no queue manager has open.
type Excerpt map[mqsc.Family][]mqsc.Object

// ReadFamilies reads no other family's definitions, so its cost does not follow the number of queues.
func ReadFamilies(records store.RecordReader, families ...mqsc.Family) (Excerpt, error) {
	excerpt := Excerpt{}
	for _, family := range families {
		err := objectTable.Read(records, key{family: family}.String(), func(_ string, o mqsc.Object) { excerpt[family] = append(excerpt[family], o) })
		if err != nil {
			return nil, err
		}
	}
	return excerpt, nil
}

// Objects returns a family's definitions, sorted by name.
func (e Excerpt) Objects(family mqsc.Family) []mqsc.Object { return e[family] }

// Object returns a definition.
func (e Excerpt) Object(family mqsc.Family, name string) (mqsc.Object, bool) {
	if i := slices.IndexFunc(e[family], func(o mqsc.Object) bool { return o.Name == name }); i >= 0 {
		return e[family][i], true
	}
	return mqsc.Object{}, false
}
