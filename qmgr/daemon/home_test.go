package daemon

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// What the lock does between processes is tested by the stories in testdata/.

func created(t *testing.T, name string) Folder {
	t.Helper()
	f, err := Locate(name)
	if err == nil {
		err = f.create()
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEveryNameHasItsOwnFolderInTheHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("SIDING_HOME", home)
	names := []string{".", "..", "../X", "/", "/X", "%2F", "%", "A.B", "A/B", "A%2FB", "cluster.key", strings.Repeat("/", 48)}
	for _, name := range names {
		if dir := created(t, name).Dir(); filepath.Dir(dir) != home || filepath.Base(dir) == keyFile {
			t.Errorf("%q lives in %q", name, dir)
		}
	}
	folders, err := List()
	var listed []string
	for _, f := range folders {
		listed = append(listed, f.Name())
	}
	slices.Sort(names)
	if err != nil || !slices.Equal(listed, names) {
		t.Errorf("listed %q (%v), want %q", listed, err, names)
	}
}

func TestBadNamesAreRefusedAsText(t *testing.T) {
	for _, name := range []string{"", "A B", "A-B", "QM\n", "\x1b[2J", "É", strings.Repeat("A", 49)} {
		if _, err := LocateIn(t.TempDir(), name); err == nil || strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestTheHomeComesFromTheFirstVariableThatIsSet(t *testing.T) {
	t.Setenv("SIDING_HOME", "")
	t.Setenv("XDG_DATA_HOME", "")
	for _, c := range []struct{ variable, want string }{
		{"HOME", "/x/.local/share/siding/QM1"}, {"XDG_DATA_HOME", "/x/siding/QM1"}, {"SIDING_HOME", "/x/QM1"},
	} {
		t.Setenv(c.variable, "/x")
		if f, err := Locate("QM1"); err != nil || f.Dir() != c.want {
			t.Errorf("with %s: %q (%v), want %q", c.variable, f.Dir(), err, c.want)
		}
	}
}

func TestAStrangersFolderIsLeftAlone(t *testing.T) {
	f, err := LocateIn(t.TempDir(), "photos")
	if err := errors.Join(err, os.MkdirAll(f.path("2020"), 0o755)); err != nil {
		t.Fatal(err)
	}
	if err := f.create(); err == nil {
		t.Error("it became a queue manager")
	}
	if err := f.Delete(); !errors.Is(err, ErrNotFound) {
		t.Errorf("Delete gave %v, want ErrNotFound", err)
	}
	if _, err := os.Stat(f.path("2020")); err != nil {
		t.Error(err)
	}
}

func TestSocketsWorkAndArePrivateUnderAnyHome(t *testing.T) {
	for name, depth := range map[string]string{"short": "h", "long": strings.Repeat("long", 60)} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("SIDING_HOME", filepath.Join(t.TempDir(), depth))
			f, _ := Locate("QM1")
			if _, err := f.DialAdmin(); !errors.Is(err, ErrNotFound) {
				t.Errorf("before it exists: %v", err)
			}
			d, err := created(t, "QM1").listen(adminSocket)
			if err != nil {
				t.Fatal(err)
			}
			for path, want := range map[string]os.FileMode{f.Dir(): 0o700, d.path: 0o600} {
				if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
					t.Errorf("%s: %v (%v), want mode %v", path, info, err, want)
				}
			}

			client, err := f.DialAdmin()
			if err != nil {
				t.Fatal(err)
			}
			_, errWrite := io.WriteString(client, "hello")
			server, err := d.Accept()
			if err := errors.Join(errWrite, err, client.Close()); err != nil {
				t.Fatal(err)
			}
			got, err := io.ReadAll(server)
			if err := errors.Join(err, server.Close()); err != nil || string(got) != "hello" {
				t.Errorf("read %q (%v)", got, err)
			}

			// This leaves the file behind, as a crash does.
			if err := d.Listener.Close(); err != nil {
				t.Fatal(err)
			}
			if _, err := f.DialAdmin(); !errors.Is(err, ErrNotRunning) {
				t.Errorf("after a crash: %v", err)
			}
		})
	}
}
