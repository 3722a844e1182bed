package web

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

func TestCookieLastsUntilLogoutOrNewPassword(t *testing.T) {
	f := start(t)
	f.user = ""
	logIn := func() string {
		cookie := f.expect(204, "POST", v3+"/login", `{"username":"root","password":"`+password+`"}`, csrfHeader+":").Cookies()[0]
		equal(t, cookie.HttpOnly && cookie.SameSite == http.SameSiteStrictMode, true)
		return "Cookie: " + cookie.Name + "=" + cookie.Value
	}
	first, second := logIn(), logIn()
	equal(t, f.expect(200, "GET", v3+"/login", "", first).body, `{"user":[{"name":"root","role":["MQWebAdmin"]}]}`+"\n")
	f.expect(204, "DELETE", v3+"/login", "", first)
	f.expect(401, "POST", queueURL, "x", first)
	f.expect(201, "POST", queueURL, "x", second)
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.SetPassword, Name: "root", Password: "another one"}))
	f.expect(401, "POST", queueURL, "x", second)

	equal(t, len(f.expect(401, "POST", v3+"/login", `{"username":"root","password":"`+password+`"}`).Cookies()), 0)
	f.expect(400, "POST", v3+"/login", `{"username":"root"}`)
	f.awaitQueue(1, 0)
}

// logInAsApp returns the cookie header of a user who is no admin, and may get from Q.
func (f *fixture) logInAsApp() string {
	f.mqsc("SET AUTHREC OBJTYPE(QMGR) GROUP('apps') AUTHADD(CONNECT)")
	f.mqsc("SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) GROUP('apps') AUTHADD(GET)")
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "app", Password: password, Groups: []string{"apps"}}))
	f.user = ""
	cookie := f.expect(204, "POST", v3+"/login", `{"username":"app","password":"`+password+`"}`).Cookies()[0]
	return "Cookie: " + cookie.Name + "=" + cookie.Value
}

func TestAnEndedLoginStaysEnded(t *testing.T) {
	commands := func(withdraw, restore string) func(*fixture) {
		return func(f *fixture) {
			f.mqsc(withdraw)
			f.mqsc(restore)
		}
	}
	for name, interrupt := range map[string]func(*fixture){
		"CONNECT": commands("SET AUTHREC OBJTYPE(QMGR) GROUP('apps') AUTHRMV(CONNECT)", "SET AUTHREC OBJTYPE(QMGR) GROUP('apps') AUTHADD(CONNECT)"),
		"address": commands("SET CHLAUTH('*') TYPE(BLOCKADDR) ADDRLIST('127.0.0.1')", "SET CHLAUTH('*') TYPE(BLOCKADDR) ACTION(REMOVEALL)"),
		"group": func(f *fixture) {
			for _, action := range []qmgr.UserAction{qmgr.LeaveGroups, qmgr.JoinGroups} {
				f.check(f.manager.ChangeUser(qmgr.UserChange{Action: action, Name: "app", Groups: []string{"apps"}}))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t)
			cookie := f.logInAsApp()
			f.mqsc("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('other') AUTHADD(CONNECT)")
			f.expect(200, "GET", v3+"/login", "", cookie)
			interrupt(f)
			f.expect(401, "GET", v3+"/login", "", cookie)
			f.expect(204, "POST", v3+"/login", `{"username":"app","password":"`+password+`"}`)
		})
	}
}

func TestALogoutNeedsNoRight(t *testing.T) {
	f := start(t)
	cookie := f.logInAsApp()
	f.mqsc("SET AUTHREC OBJTYPE(QMGR) GROUP('apps') AUTHRMV(CONNECT)")
	f.expect(403, "DELETE", v3+"/login", "", cookie, csrfHeader+":")
	equal(t, f.expect(204, "DELETE", v3+"/login", "", cookie).Cookies()[0].MaxAge, -1)
	f.mqsc("SET AUTHREC OBJTYPE(QMGR) GROUP('apps') AUTHADD(CONNECT)")
	f.expect(401, "GET", v3+"/login", "", cookie)
}

func TestALogoutEndsARequestThatWaits(t *testing.T) {
	f := start(t)
	cookie := f.logInAsApp()
	status := make(chan int)
	go func() {
		response := must(f.client.Do(f.request("DELETE", queueURL+"?wait=10000", "", cookie)))
		_ = response.Body.Close()
		status <- response.StatusCode
	}()
	f.awaitQueue(0, 1)
	f.expect(204, "DELETE", v3+"/login", "", cookie)
	equal(t, <-status, http.StatusForbidden)
}

func TestSessionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sessions
		ticket := new(qmgr.Ticket)
		other, oldest := s.start("other", ticket), s.start("busy", ticket)
		for range maxSessionsEach {
			s.start("busy", ticket)
		}
		equal(t, s.find(oldest), nil)
		equal(t, s.find(other), ticket)
		time.Sleep(sessionLifetime)
		equal(t, s.find(other), nil)
	})
}
