package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPasswordFileIsReadAsItWasMeantOrRefused(t *testing.T) {
	for content, want := range map[string]string{
		"pä ss": "pä ss", "pä ss\n": "pä ss", "\uFEFFpä ss\r\n  \r\n": "pä ss", "\xff\xfep\x00\xe4\x00\r\x00\n\x00": "pä",
		"\r\n": "error: it is empty", "p\xe4ss": "error: it is not UTF-8", "p\x00w\x00": "error: it is not UTF-8", "ops\npass\n": "error: it has more than one line",
		"pass \r\n": "error: the password starts or ends with a blank", strings.Repeat("x", 1<<20): "error: it is longer",
	} {
		file := filepath.Join(t.TempDir(), "password")
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := readPassword(file)
		if err == nil && got != want || err != nil && !strings.HasPrefix(fmt.Sprint("error: ", err), want) {
			t.Errorf("%.40q gave %q and %v, want %q", content, got, err, want)
		}
	}
}
