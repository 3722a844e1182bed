// Package daemon starts and stops a queue manager with its front doors, and
// lets other processes find it.
//
// The home holds cluster.key and one folder for each queue manager. Invariants:
//   - A name is never a path: every valid name maps to its own folder directly
//     under the home.
//   - Only the process that holds a folder's lock changes the folder.
//   - The folder and its sockets are for their owner alone.
//   - No client is served before start-up is complete.
//   - The store of a replicated queue manager's instance is opened only by package replica.
package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// Each of these is wrapped in an error that names the queue manager.
var (
	ErrNotFound   = errors.New("does not exist")
	ErrNotRunning = errors.New("is not running")
)

const (
	keyFile   = "cluster.key"
	lockFile  = "lock"
	tlsFolder = "tls"
)

var (
	validName = regexp.MustCompile(`^[A-Za-z0-9._/%]{1,48}$`)

	// Escaping every dot keeps folders apart from "..", and from the home's
	// own files, which all have one.
	escaper = strings.NewReplacer("%", "%25", ".", "%2E", "/", "%2F")
)

// A Folder is where one queue manager lives, or would live if it existed.
type Folder struct {
	home, name string
	// key is the cluster key's file, if it is not the home's.
	key string
}

// Locate checks a queue manager's name and returns its folder in the home that
// the environment names. It creates nothing.
func Locate(name string) (Folder, error) {
	home, err := findHome()
	if err != nil {
		return Folder{}, err
	}
	f, err := LocateIn(home, name)
	f.key = os.Getenv("SIDING_CLUSTER_KEY")
	return f, err
}

// LocateIn is Locate for a home given by the caller.
func LocateIn(home, name string) (Folder, error) {
	if !validName.MatchString(name) {
		return Folder{}, fmt.Errorf("%.60q is not a queue manager name; use 1 to 48 of A-Z a-z 0-9 . _ / %%", name)
	}
	home, err := filepath.Abs(home)
	return Folder{home: home, name: name}, err
}

// List returns the folders of all queue managers in the home, sorted by name.
func List() ([]Folder, error) {
	home, err := findHome()
	if err != nil {
		return nil, err
	}
	return listIn(home)
}

func listIn(home string) ([]Folder, error) {
	entries, err := os.ReadDir(home)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the queue managers: %w", err)
	}
	var folders []Folder
	for _, entry := range entries {
		name, err := url.PathUnescape(entry.Name())
		if err != nil || escaper.Replace(name) != entry.Name() {
			continue
		}
		if f, err := LocateIn(home, name); err == nil && f.exists() {
			folders = append(folders, f)
		}
	}
	slices.SortFunc(folders, func(a, b Folder) int { return strings.Compare(a.name, b.name) })
	return folders, nil
}

func findHome() (string, error) {
	if home := os.Getenv("SIDING_HOME"); home != "" {
		return home, nil
	}
	if data := os.Getenv("XDG_DATA_HOME"); data != "" {
		return filepath.Join(data, "siding"), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no place to keep queue managers: %w; set SIDING_HOME", err)
	}
	return filepath.Join(user, ".local", "share", "siding"), nil
}

// RemoteHistory returns the file for the shell's commands to a queue manager at a host and port, or "" if there is no home.
func RemoteHistory(host string) string {
	home, err := findHome()
	if err != nil {
		return ""
	}
	return filepath.Join(home, "remote.history", url.PathEscape(host))
}

// Name returns the queue manager's name.
func (f Folder) Name() string { return f.name }

// Dir returns the folder's absolute path.
func (f Folder) Dir() string { return filepath.Join(f.home, escaper.Replace(f.name)) }

func (f Folder) path(file string) string { return filepath.Join(f.Dir(), file) }

func (f Folder) keyFile() string { return cmp.Or(f.key, filepath.Join(f.home, keyFile)) }

// exists goes by the lock file, so that a stranger's folder in the home is
// never listed or deleted.
func (f Folder) exists() bool {
	_, err := os.Stat(f.path(lockFile))
	return err == nil
}

// Create makes the folder of a new queue manager, with a place for its certificates, and the cluster key if that is missing.
// It makes no store: of the instances of a replicated queue manager, only one may bring one.
func (f Folder) Create() error {
	if f.exists() {
		return fmt.Errorf("queue manager %s exists already, in %q", f.name, f.home)
	}
	if err := durable.MakeFolder(f.home); err != nil {
		return fmt.Errorf("cannot make the home: %w", err)
	}
	if _, err := channel.LoadTrust(f.keyFile(), f.name); err != nil {
		return err
	}
	if err := f.create(); err != nil {
		return err
	}
	return durable.MakeFolder(f.path(tlsFolder))
}

func (f Folder) create() error {
	err := durable.MakeFolder(f.Dir())
	if err == nil && !f.exists() {
		err = f.claimEmptyFolder()
	}
	if err == nil {
		// A folder that was copied into place may have lost its mode.
		err = os.Chmod(f.Dir(), 0o700)
	}
	if err != nil {
		return fmt.Errorf("cannot make the folder of queue manager %s: %w", f.name, err)
	}
	return nil
}

// claimEmptyFolder makes an empty folder a queue manager's. One with other content is
// refused, because Delete would later take that content with it. Certificates that were put there
// for the first start do not count, nor what a new file system has.
func (f Folder) claimEmptyFolder() error {
	entries, err := os.ReadDir(f.Dir())
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == tlsFolder || e.Name() == "lost+found" })
	if len(entries) > 0 && !f.exists() {
		return fmt.Errorf("%q already holds other files; move them, or choose another name or SIDING_HOME", f.Dir())
	}
	file, err := os.OpenFile(f.path(lockFile), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	// A store that outlasted a power cut without this file would be taken for a stranger's.
	return errors.Join(file.Close(), durable.SyncPath(f.Dir()))
}

// Delete removes a queue manager that is not running, with all its messages.
func (f Folder) Delete() error {
	lock, err := f.lock()
	if busy := (*busyError)(nil); errors.As(err, &busy) {
		return fmt.Errorf("queue manager %s is running and was not deleted; end it first with: siding stop %[1]s", f.name)
	}
	if err != nil {
		return err
	}
	defer lock.release()

	// The rename is the deletion. An interruption after it leaves a stray folder, but
	// never half a store under the queue manager's name.
	trash, err := os.MkdirTemp(f.home, ".deleted-")
	if err == nil {
		err = errors.Join(os.Rename(f.Dir(), filepath.Join(trash, "folder")), durable.SyncPath(f.home), os.RemoveAll(trash))
	}
	if err != nil {
		return fmt.Errorf("cannot delete queue manager %s: %w", f.name, err)
	}
	return nil
}

func (f Folder) notFound() error {
	if upper := (Folder{home: f.home, name: strings.ToUpper(f.name)}); upper.exists() {
		return fmt.Errorf("queue manager %s %w; names are case-sensitive, and %s exists", f.name, ErrNotFound, upper.name)
	}
	var names []string
	folders, _ := listIn(f.home) // without them there is only no suggestion
	for _, other := range folders {
		names = append(names, other.name)
	}
	if nearest := mqsc.Nearest(f.name, names, nil); len(nearest) > 0 {
		return fmt.Errorf("queue manager %s %w in %q%s If not, create it with: siding run %[1]s", f.name, ErrNotFound, f.home, mqsc.DidYouMean(nearest))
	}
	return fmt.Errorf("queue manager %s %w in %q; create it with: siding run %[1]s", f.name, ErrNotFound, f.home)
}

func (f Folder) notRunning() error {
	return fmt.Errorf("queue manager %s %w; start it with: siding run %[1]s", f.name, ErrNotRunning)
}
