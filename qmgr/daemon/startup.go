package daemon

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/siding-mq/siding/qmgr/brokerxml"
)

// A startupFile is read once, so that the digest is of the text that ran.
type startupFile struct {
	name   string // as the operator gave it
	path   string // absolute: what its digest is stored under
	script []byte
	// translation is set for a broker.xml.
	translation *brokerxml.Translation
}

func (f Folder) readStartupFiles(opts Options) ([]startupFile, error) {
	var files []startupFile
	if opts.BrokerXML != "" {
		file, err := f.readBrokerXML(opts)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	for _, name := range opts.MQSC {
		script, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("cannot read a start-up file: %w", err)
		}
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		files = append(files, startupFile{name: name, path: path, script: script})
	}
	return files, nil
}

// apply runs a file unless it has run with this content, so that a restart does
// not undo what an operator changed since. The digest is stored last: a file
// that was cut short runs again.
func (p *process) apply(ctx context.Context, file startupFile) error {
	digest := fmt.Sprintf("%x", sha256.Sum256(file.script))
	if p.manager.Applied(file.path) == digest {
		p.log.Info("start-up file unchanged, so not applied", "file", file.name)
		return nil
	}
	if err := p.admin.Apply(ctx, file.name, p.commands(file)); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p.log.Info("start-up file applied", "file", file.name)
	return p.manager.SetApplied(file.path, digest)
}
