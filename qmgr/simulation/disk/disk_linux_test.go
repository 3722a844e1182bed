package disk

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func syncPath(t *testing.T, path string) {
	f, err := os.Open(path)
	must(t, err)
	must(t, errors.Join(f.Sync(), f.Close()))
}

// This is the control for every test that cuts the power.
func TestACutLosesWhatWasNotSyncedAndNothingElse(t *testing.T) {
	const size = 1 << 20
	old, fresh := bytes.Repeat([]byte("o"), size), bytes.Repeat([]byte("f"), size)
	for _, loss := range Losses {
		t.Run(string(loss), func(t *testing.T) {
			d := ForTest(t)
			path := func(name string) string { return filepath.Join(d.Dir(), name) }
			for _, name := range []string{"synced", "overwritten", "renamed"} {
				must(t, os.WriteFile(path(name), old, 0o600))
				syncPath(t, path(name))
			}
			must(t, os.Rename(path("renamed"), path("new name")))
			must(t, os.WriteFile(path("created"), fresh, 0o600))
			file, err := os.OpenFile(path("overwritten"), os.O_WRONLY, 0)
			must(t, err)
			_, err = file.Write(fresh)
			must(t, errors.Join(err, file.Close(), d.Cut(loss, 1)))

			if got, err := os.ReadFile(path("synced")); err != nil || !bytes.Equal(got, old) {
				t.Errorf("the file that was synced has changed: %v", err)
			}
			for _, name := range []string{"new name", "created"} {
				if _, err := os.Stat(path(name)); errors.Is(err, fs.ErrNotExist) != (loss == LoseAll) {
					t.Errorf("a look for %q gave the error %v", name, err)
				}
			}
			got, err := os.ReadFile(path("overwritten"))
			must(t, err)
			if kept := bytes.Count(got, []byte("f")); kept == size || (kept > 0) != (loss == LoseSomeData) {
				t.Errorf("%d bytes were kept, of %d that were not synced", kept, size)
			}
		})
	}
}

func TestAKilledProcessLeavesNoDiskBehind(t *testing.T) {
	const imageVariable = "SIDING_TEST_IMAGE"
	if image := os.Getenv(imageVariable); image != "" {
		d, err := New(image)
		must(t, err)
		fmt.Println(d.device)
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	image := ForTest(t).image + "-of-the-child"
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), imageVariable+"="+image)
	_, err := child.StdinPipe()
	must(t, err)
	out, err := child.StdoutPipe()
	must(t, errors.Join(err, child.Start()))
	line, _ := bufio.NewReader(out).ReadString('\n')
	device := strings.TrimSpace(line)
	if backingFile(device) != image {
		t.Errorf("the child has no disk: %s", line)
	}
	must(t, child.Process.Kill())
	_ = child.Wait() // which says that it was killed
	must(t, awaitRelease(device, image))
}
