package amqp

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The library's tests are in its module, and are run there with the dependencies that it names.
func TestTheIntegrationTestsOfGoAMQPPass(t *testing.T) {
	if os.Getenv("SIDING_TEST_CLIENTS") != "required" {
		t.Skip("it downloads the modules that go-amqp's tests need; set SIDING_TEST_CLIENTS=required to run it")
	}
	r := start(t)
	r.addressSet("#", attrs{"AUTOCRT": "YES"})
	address := r.open(attrs{"MCAUSER": "app"})

	listed, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/Azure/go-amqp").Output()
	r.check(err)
	dir := string(bytes.TrimSpace(listed))
	source, err := os.ReadFile(filepath.Join(dir, "integration_test.go"))
	r.check(err)
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^func (Test\w+)\(`).FindAllSubmatch(source, -1) {
		names = append(names, string(match[1]))
	}
	if len(names) == 0 {
		t.Fatalf("found no tests in %s", dir)
	}

	run := exec.CommandContext(t.Context(), "go", "test", "-v", "-count=1", "-vet=off", "-timeout=3m", "-run", "^("+strings.Join(names, "|")+")$", ".")
	run.Dir, run.Env = dir, append(os.Environ(), "AMQP_BROKER_ADDR=amqp://"+address, "GOFLAGS=", "GOWORK=off")
	output, err := run.CombinedOutput()
	for _, name := range names {
		if !bytes.Contains(output, []byte("--- PASS: "+name+" ")) {
			t.Errorf("%s did not pass", name)
		}
	}
	if err != nil || t.Failed() {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%d tests passed", len(names))
}
