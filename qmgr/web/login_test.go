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
