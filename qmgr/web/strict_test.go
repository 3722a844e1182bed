package web

import (
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr"
)

func (f *fixture) strict(fields string) string {
	f.Helper()
	return f.expect(200, "POST", strings.Replace(mqscURL, basePath, strictPath, 1), `{"type":"runCommandJSON",`+fields+`}`).body
}

func TestTheStrictShapeIsGivenOnlyWhenAskedFor(t *testing.T) {
	f := start(t)
	f.mqsc("DEFINE NAMELIST(N) NAMES(A,B)")
	const names, queue = `"command":"display","qualifier":"namelist","name":"N"`, `"command":"display","qualifier":"ql","name":"Q"`
	contains(t, f.structured(200, names), `"names":"A,B"`)
	contains(t, f.structured(200, queue), `"clwlmode":"INHERIT"`)

	contains(t, f.strict(names), `"names":["A","B"]`)
	contains(t, f.strict(`"command":"display","qualifier":"namelist","name":"SYSTEM.DEFAULT.NAMELIST"`), `"names":[]`)
	equal(t, strings.Contains(f.strict(queue), "clwlmode"), false)
	contains(t, f.strict(queue+`,"responseParameters":["clwlmode"]`), `"clwlmode":"INHERIT"`)

	f.mqsc("ALTER QMGR RESTJSON(STRICT)")
	equal(t, f.structured(200, queue), f.strict(queue))
	contains(t, f.plain("DISPLAY QLOCAL(Q)"), "CLWLMODE(INHERIT)")
	noticed := f.structured(200, `"command":"alter","qualifier":"qlocal","name":"Q","parameters":{"defreada":"yes"}`)
	contains(t, noticed, `"message":["AMQ8008I: Siding queue changed.","QLOCAL(Q): DEFREADA(YES) is kept`)
	contains(t, noticed, succeeded)
}

func TestTheStrictShapeNestsHandles(t *testing.T) {
	f := start(t)
	connection := must(f.manager.Connect(t.Context(), qmgr.Login{Door: qmgr.DoorOwner, Application: "app"}, nil))
	defer connection.Close()
	for range 2 {
		defer must(connection.OpenProducer("Q")).Close()
	}
	const ofQueue = `{"appltag":"app","browse":"NO","channel":"","conname":"","input":"NO","output":"YES","userid":"(owner)"}`
	equal(t, f.strict(`"command":"display","qualifier":"qstatus","name":"Q","parameters":{"type":"handle"}`),
		`{"commandResponse":[{"completionCode":0,"reasonCode":0,"parameters":{"objects":[`+ofQueue+`,`+ofQueue+`],"queue":"Q","type":"HANDLE"}}`+succeeded)
	const ofConnection = `{"objname":"Q","openopts":["MQOO_OUTPUT"]}`
	contains(t, f.strict(`"command":"display","qualifier":"conn","name":"*","parameters":{"type":"all"}`), `"objects":[`+ofConnection+`,`+ofConnection+`]`)
}

func TestTheGroupsOfDisplay(t *testing.T) {
	f := start(t)
	equal(t, f.structured(200, `"command":"display","qualifier":"qmgr","responseParameters":["pubsub","deadq"]`),
		f.structured(200, `"command":"display","qualifier":"qmgr","responseParameters":["parent","psclus","psmode","psnpmsg","psnpres","psrtycnt","pssyncpt","treelife","deadq"]`))
	equal(t, f.plain("DISPLAY QMGR CHINIT CLUSTER EVENT PUBSUB SYSTEM"), f.plain("DISPLAY QMGR ALL"))
	equal(t, strings.Contains(f.plain("DISPLAY QMGR SYSTEM"), "REPOS("), false)
	contains(t, f.plain("DISPLAY QMSTATUS LOG"), "LOGTYPE(CIRCULAR)")
	contains(t, f.plain("DISPLAY QMSTATUS LOG"), "LOGFSSZ(")
	contains(t, f.plain("DISPLAY SUB(*) SUMMARY"), "TOPICSTR(")
	contains(t, f.plain("DIS CS"), `: Running"]}`+succeeded)
}
