package web

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

const managerURL = "/ibmmq/rest/v1/admin/qmgr/QM1"

func (f *fixture) resource(path string) string {
	f.Helper()
	return strings.TrimSpace(f.expect(200, "GET", path, "").body)
}

func TestInstallationAndManagerResources(t *testing.T) {
	f := start(t)
	const installation = `{"installation":[{"name":"Siding","platform":"unix","version":"9.4.2.0"}]}`
	equal(t, f.resource(v3+"/admin/installation"), installation)
	equal(t, f.resource(v3+"/admin/installation/Siding"), installation)
	f.expect(404, "GET", v3+"/admin/installation/Other", "")
	for _, path := range []string{v3 + "/admin/qmgr", v3 + "/admin/qmgr/", managerURL, v3 + "/admin/qmgr?state=running"} {
		equal(t, f.resource(path), `{"qmgr":[{"name":"QM1","state":"running"}]}`)
	}
	equal(t, f.resource(v3+"/admin/qmgr?state=ended"), `{"qmgr":[]}`)
	f.expect(400, "GET", v3+"/admin/qmgr?state=asleep", "")
	f.expect(404, "GET", v3+"/admin/qmgr/QM2", "")

	var answer struct {
		Qmgr []struct {
			Status struct {
				Started               time.Time
				ChannelInitiatorState string
			}
		}
	}
	f.check(json.Unmarshal([]byte(f.resource(managerURL+"?status=*&attributes=*")), &answer))
	equal(t, answer.Qmgr[0].Status.Started.Unix(), f.manager.Status().Started.Unix())
	equal(t, answer.Qmgr[0].Status.ChannelInitiatorState, "running")
}

func TestQueueResource(t *testing.T) {
	f := start(t)
	f.mqsc("DEFINE QLOCAL(Q.EMPTY) MAXDEPTH(7) PUT(DISABLED)")
	f.mqsc("DEFINE QALIAS(Q.ALIAS) TARGET(Q)")
	f.expect(201, "POST", queueURL, "one")
	for query, want := range map[string]string{
		"/Q":                            `{"name":"Q","type":"local"}`,
		"/Q?status=status.currentDepth": `{"name":"Q","status":{"currentDepth":1},"type":"local"}`,
		"/Q.ALIAS?status=*":             `{"alias":{"targetName":"Q"},"name":"Q.ALIAS","type":"alias"}`,
		"/Q.EMPTY?attributes=general,storage.maximumDepth": `{"general":{"description":"","inhibitGet":false,"inhibitPut":true,"isTransmissionQueue":false},` +
			`"name":"Q.EMPTY","storage":{"maximumDepth":7},"type":"local"}`,
		"?name=Q*&type=local": `{"name":"Q","type":"local"},{"name":"Q.EMPTY","type":"local"}`,
		"/?name=*EMPTY":       `{"name":"Q.EMPTY","type":"local"}`,
		"?name=NONE*":         ``,
		"?name=Q*&filter=status.currentDepth:greaterThan:0": `{"name":"Q","status":{"currentDepth":1},"type":"local"}`,
		"?filter=storage.maximumDepth:lessThanOrEqualTo:7":  `{"name":"Q.EMPTY","storage":{"maximumDepth":7},"type":"local"}`,
		"?name=Q*&filter=general.inhibitPut:equalTo:true":   `{"general":{"inhibitPut":true},"name":"Q.EMPTY","type":"local"}`,
	} {
		equal(t, f.resource(managerURL+"/queue"+query), `{"queue":[`+want+`]}`)
	}
	whole := f.resource(managerURL + "/queue?attributes=*&status=*&type=all")
	equal(t, json.Valid([]byte(whole)), true)
	contains(t, whole, `"model":{"type":"temporaryDynamic"}`)
	contains(t, whole, `"openOutputCount":0,"uncommittedMessages":0}`)

	equal(t, f.expect(404, "GET", managerURL+"/queue/NONE?status=*", "").problem().ReasonCode, 2085)
	for _, query := range []string{
		"/Q*", "/Q')%20ALL", "?name=*Q*", "?type=topic", "?attributes=storage.depth", "?status=general", "?filter=name", "?filter=depth:equalTo:1",
		"?filter=storage.maximumDepth:equalTo:many", "/Q?name=Q",
	} {
		f.expect(400, "GET", managerURL+"/queue"+query, "")
	}
}

func TestChannelResource(t *testing.T) {
	f := start(t)
	f.mqsc("DEFINE QLOCAL(XQ) USAGE(XMITQ)")
	f.mqsc("DEFINE CHANNEL(TO.B) CHLTYPE(SDR) CONNAME('127.0.0.1(1415)') XMITQ(XQ)")
	f.mqsc("DEFINE CHANNEL(TO.QM1) CHLTYPE(RCVR)")
	f.mqsc("DEFINE CHANNEL(TO.APP) CHLTYPE(AMQP)")
	f.mqsc("STOP CHANNEL(TO.QM1)")
	const sender = `"name":"TO.B","sender":{"connection":[{"host":"127.0.0.1","port":1415}],"transmissionQueueName":"XQ"},"type":"sender"}`
	const stopped = `{"currentStatus":[{"state":"stopped"}],"name":"TO.QM1","savedStatus":[],"type":"receiver"}`
	for query, want := range map[string]string{
		"?name=TO.*":                                  `{` + sender + `,{"name":"TO.QM1","type":"receiver"}`,
		"?name=TO.*&type=sender":                      `{` + sender,
		"/TO.QM1?status=currentStatus.state":          stopped,
		"?filter=currentStatus.state:equalTo:stopped": stopped,
	} {
		equal(t, f.resource(managerURL+"/channel"+query), `{"channel":[`+want+`]}`)
	}
	whole := f.resource(managerURL + "/channel?attributes=*&status=*")
	equal(t, json.Valid([]byte(whole)), true)
	contains(t, whole, `"currentStatus":[],`)
	contains(t, whole, `"shortRetry":{"count":10,"interval":60}`)
	f.expect(404, "GET", managerURL+"/channel/TO.APP", "")
}

func TestResourcesShowWhatTheUserMayDisplay(t *testing.T) {
	f := start(t)
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "app", Password: password}))
	f.mqsc("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(CONNECT)")
	f.mqsc("SET AUTHREC OBJTYPE(QUEUE) PROFILE(Q) PRINCIPAL('app') AUTHADD(DSP)")
	f.user = "app"
	equal(t, f.resource(managerURL+"/queue?status=status.currentDepth"), `{"queue":[{"name":"Q","status":{"currentDepth":0},"type":"local"}]}`)
	f.resource(managerURL)
	for _, path := range []string{"?status=*", "/queue/SYSTEM.DEAD.LETTER.QUEUE", "/queue/NONE", "/channel"} {
		equal(t, f.expect(403, "GET", managerURL+path, "").problem().ReasonCode, 2035)
	}
	contains(t, f.plain("DISPLAY CMDSERV"), `"reasonCode":2035`)
}
