package maint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// Beside its store a queue manager needs its certificates, and the key by which its cluster knows it.
const (
	keyName      = "cluster.key"
	tlsFolder    = "tls"
	maxFileBytes = 16 << 20
)

// pathOf returns where a file that a backup names belongs. No other name is allowed, so none leads elsewhere.
func (f Folder) pathOf(name string) (path string, ok bool) {
	if name == keyName {
		return f.KeyFile, true
	}
	base, ok := strings.CutPrefix(name, tlsFolder+"/")
	return filepath.Join(f.Dir, tlsFolder, base), ok && fs.ValidPath(name) && !strings.ContainsAny(base, "/\x00")
}

// files visits those that the folder has. A link is followed, since what it leads to may be lost with the host.
func (f Folder) files(visit func(name string, content []byte) error) error {
	var names []string
	if _, err := os.Lstat(f.KeyFile); !errors.Is(err, fs.ErrNotExist) {
		names = append(names, keyName)
	}
	entries, err := os.ReadDir(filepath.Join(f.Dir, tlsFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		names = append(names, tlsFolder+"/"+entry.Name())
	}
	for _, name := range names {
		path, ok := f.pathOf(name)
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			continue
		case !ok:
			return fmt.Errorf("the name of %q is not UTF-8; rename it", path)
		case info.Size() > maxFileBytes:
			return fmt.Errorf("%q is over the limit of %d MiB for a certificate or key; move it elsewhere", path, maxFileBytes>>20)
		}
		content, err := os.ReadFile(path)
		if err == nil {
			err = visit(name, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeFile makes a file that pathOf allows, and puts it on disk.
func (f Folder) writeFile(name string, content []byte) error {
	path, _ := f.pathOf(name)
	if err := durable.MakeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close(), durable.SyncPath(filepath.Dir(path)))
}
