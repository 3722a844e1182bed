package web

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

func (f *fixture) plain(command string) string {
	f.Helper()
	return f.expect(200, "POST", mqscURL, fmt.Sprintf(`{"type":"runCommand","parameters":{"command":%q}}`, command)).body
}

func (f *fixture) structured(status int, fields string) string {
	f.Helper()
	return f.expect(status, "POST", mqscURL, `{"type":"runCommandJSON",`+fields+`}`).body
}

const succeeded, failed = `],"overallCompletionCode":0,"overallReasonCode":0}` + "\n", `],"overallCompletionCode":2,"overallReasonCode":3008}` + "\n"

func TestPlainCommands(t *testing.T) {
	f := start(t)
	equal(t, f.plain("DEFINE QLOCAL(Q1)"), `{"commandResponse":[{"completionCode":0,"reasonCode":0,"text":["AMQ8006I: Siding queue created."]}`+succeeded)
	contains(t, f.plain("DISPLAY QLOCAL(Q1) CURDEPTH"), "CURDEPTH(0)")
	missing := f.plain("DELETE QLOCAL(NONE)")
	contains(t, missing, `{"completionCode":2,"reasonCode":2085,"text":["AMQ8147E: `)
	contains(t, missing, failed)
	contains(t, f.plain("DEFINE NONSENSE"), failed)
}

func TestStructuredCommands(t *testing.T) {
	f := start(t)
	contains(t, f.structured(200, `"command":"define","qualifier":"qlocal","name":"Qx","parameters":{"maxdepth":7,"share":"no","replace":true,"put":"disabled","descr":"12"}`), succeeded)
	equal(t, f.structured(200, `"command":"display","qualifier":"qlocal","name":"Q*","responseParameters":["maxdepth","share","put","descr"],"parameters":{"where":"maxdepth lt 10"}`),
		`{"commandResponse":[{"completionCode":0,"reasonCode":0,"parameters":{"descr":"12","maxdepth":7,"put":"DISABLED","queue":"Qx","share":"NO","type":"QLOCAL"}}`+succeeded)
	var all struct{ CommandResponse []commandResponse }
	f.check(json.Unmarshal([]byte(f.structured(200, `"command":"display","qualifier":"qlocal","name":"Q*"`)), &all))
	equal(t, len(all.CommandResponse), 2)
	contains(t, f.structured(200, `"command":"define","qualifier":"qlocal","name":"Qx","parameters":{"noreplace":"yes"}`), `"reasonCode":4001,"message":["AMQ8150E`)
	contains(t, f.structured(200, `"command":"alter","qualifier":"qmgr","parameters":{"force":"no","descr":""}`), succeeded)
}

func TestRightsAreSetInJSONAndActAtOnce(t *testing.T) {
	f := start(t)
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "app", Password: password}))
	grant := func(parameters string) {
		f.user = "root"
		contains(t, f.structured(200, `"command":"set","qualifier":"authrec","parameters":{"principal":"app",`+parameters+`}`), succeeded)
		f.user = "app"
	}
	grant(`"objtype":"qmgr","authadd":["connect"]`)
	equal(t, f.expect(403, "POST", queueURL, "x").problem().ReasonCode, 2035)
	contains(t, f.plain("DELETE QLOCAL(Q)"), `"reasonCode":2035`)
	grant(`"objtype":"queue","profile":"Q","authadd":["put","browse"]`)
	f.expect(201, "POST", queueURL, "x")
	f.expect(200, "GET", queueURL, "")
	f.expect(403, "DELETE", queueURL, "")
	grant(`"objtype":"queue","profile":"Q","authrmv":["browse"]`)
	f.expect(403, "GET", queueURL+"list", "")
}

func TestValuesStayValues(t *testing.T) {
	f := start(t)
	for _, value := range []string{"x') PUT(DISABLED) DESCR('y", "'", "a; DELETE QLOCAL(Q)", "ends in +", "* -", "lower"} {
		contains(t, f.structured(200, fmt.Sprintf(`"command":"alter","qualifier":"qlocal","name":"Q","parameters":{"descr":%q}`, value)), succeeded)
		queue, _ := f.manager.Object(mqsc.FamilyQueue, "Q")
		equal(t, queue.Text("DESCR"), value)
		contains(t, f.structured(200, fmt.Sprintf(`"command":"display","qualifier":"qlocal","name":"*","parameters":{"where":%q}`, "descr eq "+value)), `"queue":"Q"`)
	}
	for fields, status := range map[string]int{
		`"name":"Q') PUT(DISABLED) DESCR('"`:                        200,
		`"name":"Q","parameters":{"maxdepth":"1) PUT(DISABLED"}`:    200,
		`"name":"Q","parameters":{"descr":"a\nPUT(DISABLED)"}`:      200,
		`"name":"Q","parameters":{"descr":["a","') PUT(DISABLED"]}`: 200,
		`"name":"Q","parameters":{"put(disabled) descr":"a"}`:       400,
		`"name":"Q","parameters":{"share":"yes put(disabled)"}`:     400,
		`"name":"Q","responseParameters":["noshare"]`:               400,
	} {
		if body := f.structured(status, `"command":"alter","qualifier":"qlocal",`+fields); status == 200 {
			contains(t, body, failed)
		}
	}
	f.structured(400, `"command":"alter qlocal(Q) put(disabled)","qualifier":"share"`)
	queue, _ := f.manager.Object(mqsc.FamilyQueue, "Q")
	equal(t, queue.Text("PUT")+queue.Text("SHARE"), "ENABLEDYES")
}

func TestMalformedCommands(t *testing.T) {
	f := start(t)
	for _, body := range []string{
		``, `[]`, `null`, `{"type":"runCommand"`, `{"type":"other"}`, `{"type":"runCommand"}`, `{"type":"runCommand","parameters":{"command":5}}`,
		`{"type":"runCommand","parameters":{"command":"PING QMGR"}} {}`, `{"type":"runCommand","parameters":{"command":"PING QMGR","dry":true}}`,
		`{"type":"runCommandJSON","command":"ping"}`, `{"type":"runCommandJSON","command":"ping","qualifier":"qmgr","nmae":"x"}`,
		`{"type":"runCommandJSON","command":"alter","qualifier":"qmgr","parameters":{"descr":null}}`,
		`{"type":"runCommandJSON","command":"alter","qualifier":"qmgr","parameters":{"descr":[{}]}}`,
	} {
		f.expect(400, "POST", mqscURL, body)
	}
	f.expect(415, "POST", mqscURL, "{}", "Content-Type: text/plain")
}

func TestClientRepliesAsTheSocketDoes(t *testing.T) {
	f := start(t)
	remote := Remote{URL: f.server.URL(), User: "root", Password: password}
	client := must(Dial(t.Context(), remote))
	defer func() { f.check(client.Close()) }()
	equal(t, client.Name(), "QM1")
	for _, command := range []string{"DISPLAY QLOCAL(*) ALL", "DEFINE QLOCAL(Q)", "DELETE QLOCAL(NONE)", "DISPLAY NONSENSE", "ALTER QLOCAL(Q) TRIGGER"} {
		var near, far []mqsc.Message
		want := must(f.admin.Execute(t.Context(), command, func(m mqsc.Message) error { near = append(near, m); return nil }))
		same(t, must(client.Execute(t.Context(), command, func(m mqsc.Message) error { far = append(far, m); return nil })), want)
		same(t, far, near)
	}

	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.RemoveUser, Name: "root"}))
	_, err := client.Execute(t.Context(), "PING QMGR", nil)
	contains(t, fmt.Sprint(err), "(2035)")
}

func TestOnlyAnAdminRedirectsClientsOrAcknowledgesAFinding(t *testing.T) {
	f := start(t)
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "ops", Password: password}))
	f.mqsc("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('ops') AUTHADD(ALL)")
	f.user = "ops"
	contains(t, f.plain("DEFINE HEALTHACK(RANK.00000000)"), `"reasonCode":2035`)
	contains(t, f.plain("DRAIN QMGR CONNAME('127.0.0.1(5672)')"), `"reasonCode":2035`)
	equal(t, f.manager.Draining(), false)
	contains(t, f.plain("DRAIN QMGR CLIENTS(MOVE)"), succeeded)
}
