package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The manual's curl example runs as it is written, but for its port.
func TestRESTManual(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "rest.md"))
	if err != nil {
		t.Fatal(err)
	}
	block := func(language string) string {
		return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1])
	}
	script := fmt.Sprintf(`amqpport WEB
start QM1 --http $WEB_AMQP
env PASSWORD=example
stdin password
exec siding user add QM1 ops --admin
exec sh -e example.sh
cmp stdout printed
depth QM1 DELIVERIES 0
exec curl -sS -u ops:$PASSWORD -H 'ibm-mq-rest-csrf-token: any' -H 'Content-Type: application/json' -d @display.json http://127.0.0.1:$WEB_AMQP/ibmmq/rest/v3/admin/action/qmgr/QM1/mqsc
stdout '%s'
-- password --
example
-- example.sh --
%s-- printed --
%s-- display.json --
%s`, regexp.MustCompile("comes back as `(.*?)`").FindSubmatch(page)[1], strings.Replace(block("sh"), "9443", "$WEB_AMQP", 1), block("text"), block("json"))
	params := storyParams(t)
	params.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(params.Dir, "curl.txtar"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, params)
}
