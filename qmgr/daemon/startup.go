package daemon

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/siding-mq/siding/qmgr/brokerxml"
)

// A startupFile is read once, so that the digest is of the text that ran.
type startupFile struct {
	name   string // as the operator gave it
	key    string // what its digest is stored under: an MQSC file's absolute path, or brokerXMLKey
	script []byte
	// translation is set for a broker.xml.
	translation *brokerxml.Translation
}

// id is what a file's failures are stored under. Instances may keep one content under different paths.
func (file startupFile) id() string {
	if file.translation != nil {
		return brokerXMLKey
	}
	return digestOf(file.script)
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
		files = append(files, startupFile{name: name, key: path, script: script})
	}
	return files, nil
}

// applyIfChanged runs a file unless it has run with this content, so that neither
// a restart nor an upgrade undoes what an operator changed since.
func (p *process) applyIfChanged(ctx context.Context, file startupFile) error {
	switch {
	case p.unchanged(file):
		p.log.Info("start-up file unchanged, so not applied", "file", file.name)
	case p.appliedBefore(file):
		p.log.Info("start-up file not applied, since an instance has applied the same content before", "file", file.name)
		return nil
	default:
		if err := p.apply(ctx, file); err != nil {
			return err
		}
	}
	if file.translation == nil {
		return nil
	}
	return p.noteSeen(file)
}

// apply stores the digest last, so that a file that was cut short runs again.
func (p *process) apply(ctx context.Context, file startupFile) error {
	if err := p.runFile(ctx, file); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p.log.Info("start-up file applied", "file", file.name)
	return p.manager.SetApplied(file.key, digestOf(file.script))
}

// runScript runs the commands that stand for a file, and keeps those that failed for the doctor.
func (p *process) runScript(ctx context.Context, file startupFile, script []byte) error {
	failed, err := p.admin.RunFile(ctx, file.name, script)
	if err != nil {
		return err
	}
	return p.manager.SetStartupFailure(file.id(), failed)
}
