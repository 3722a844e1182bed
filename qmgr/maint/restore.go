package maint

import (
	"errors"
	"io"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/xmitq"
)

// Restore fills an empty folder from a backup. The key file must not exist either.
// After an error the folder is worth nothing.
func Restore(in io.Reader, to Folder, progress Progress) (Summary, error) {
	r, err := newReader(in, to.Name, progress)
	if err != nil {
		return Summary{}, err
	}
	builder, err := local.NewBuilder(to.storeDir(), r.LastID)
	if err != nil {
		return Summary{}, err
	}
	err = r.copyTo(restorer{builder, to})
	return r.Summary, errors.Join(err, builder.Close())
}

// restorer is the destination that makes a queue manager.
type restorer struct {
	*store.Builder
	folder Folder
}

func (r restorer) file(name string, content []byte) error { return r.folder.writeFile(name, content) }

func (r restorer) Record(name string, value []byte) error { return copyRecord(r.Builder, name, value) }

// Message marks each one, since any may have been consumed after the copy was made.
func (r restorer) Message(m store.Message, body, note []byte) error {
	m.Ref.Flags |= xmitq.MaybeDelivered
	return r.Builder.Message(m, body, note)
}
