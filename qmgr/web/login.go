package web

import (
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const cookieName = "LtpaToken2"

// sessions are the logins that cookies stand for. They end with the process.
type sessions struct {
	mu sync.Mutex
	// Only the digest of a token is kept, so that the time a lookup takes says nothing about the token.
	byDigest map[digest]session
	// byUser has each user's latest, oldest first, so that one user cannot push out another's.
	byUser map[string][]digest
}

type digest = [sha256.Size]byte

type session struct {
	ticket *qmgr.Ticket
	user   string
	ends   time.Time
}

func (s *sessions) start(user string, ticket *qmgr.Ticket) (token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byDigest == nil {
		s.byDigest, s.byUser = map[digest]session{}, map[string][]digest{}
	}
	own := s.byUser[user]
	if len(own) == maxSessionsEach {
		delete(s.byDigest, own[0])
		own = slices.Delete(own, 0, 1)
	}
	token = rand.Text()
	key := sha256.Sum256([]byte(token))
	s.byDigest[key], s.byUser[user] = session{ticket, user, time.Now().Add(sessionLifetime)}, append(own, key)
	return token
}

// find returns nil for a token that is unknown or too old.
func (s *sessions) find(token string) *qmgr.Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.byDigest[sha256.Sum256([]byte(token))]; time.Now().Before(found.ends) {
		return found.ticket
	}
	return nil
}

// end forgets a token, and returns its ticket, or nil if the token is unknown.
func (s *sessions) end(token string) *qmgr.Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := sha256.Sum256([]byte(token))
	found, ok := s.byDigest[key]
	if ok {
		delete(s.byDigest, key)
		s.byUser[found.user] = slices.DeleteFunc(s.byUser[found.user], func(other digest) bool { return other == key })
	}
	return found.ticket
}

func unauthenticated(text string) *failure {
	return &failure{http.StatusUnauthorized, reason.NotAuthorized, text}
}

// caller is what the request says of its client, apart from a user.
func (c *call) caller() qmgr.Login {
	login := qmgr.Login{Door: qmgr.DoorHTTP, Address: c.request.RemoteAddr, Application: c.request.UserAgent()}
	if c.request.TLS != nil {
		login.Certificates = c.request.TLS.PeerCertificates
	}
	return login
}

// credentials reads the login from a request. With none it refuses at once, with no
// delay, since many clients send theirs only when challenged.
func (c *call) credentials() (qmgr.Login, error) {
	login := c.caller()
	var given bool
	if login.User, login.Password, given = c.request.BasicAuth(); given {
		return login, nil
	}
	if cookie, err := c.request.Cookie(c.cookie()); err == nil {
		login.Ticket = c.sessions.find(cookie.Value)
		if login.Ticket == nil {
			return login, unauthenticated("the login of this cookie has ended; log in again")
		}
	} else if len(login.Certificates) == 0 {
		return login, unauthenticated("give a user and password by basic authentication, a login cookie or a client certificate")
	}
	return login, nil
}

func (c *call) connect(login qmgr.Login, disconnect func(error)) (err error) {
	if c.connection, err = c.manager.Connect(c.ctx, login, disconnect); reason.Of(err) == reason.NotAuthorized {
		return unauthenticated(err.Error())
	}
	return err
}

// logIn needs no CSRF header: a form on another site cannot send JSON's content type.
func (c *call) logIn() error {
	var body struct {
		User     string `json:"username"`
		Password string `json:"password"`
	}
	if err := c.readJSON(maxLoginBytes, &body); err != nil {
		return err
	}
	if body.User == "" || body.Password == "" {
		return failf(http.StatusBadRequest, "a login needs a username and a password")
	}
	login := c.caller()
	login.User, login.Password = body.User, body.Password
	if err := c.connect(login, nil); err != nil {
		return err
	}
	defer c.connection.Close()
	c.setCookie(c.sessions.start(body.User, c.connection.Ticket()), int(sessionLifetime.Seconds()))
	return nil
}

// logOut needs no right, so that a user who has lost CONNECT can still do it.
func (c *call) logOut() error {
	var ticket *qmgr.Ticket
	if cookie, err := c.request.Cookie(c.cookie()); err == nil {
		ticket = c.sessions.end(cookie.Value)
	}
	if ticket != nil {
		ticket.End()
	} else if _, err := c.credentials(); err != nil {
		return err
	}
	c.setCookie("", -1)
	return nil
}

func (c *call) setCookie(token string, seconds int) {
	http.SetCookie(c.response, &http.Cookie{
		Name: c.cookie(), Value: token, Path: "/ibmmq", MaxAge: seconds,
		HttpOnly: true, Secure: c.request.TLS != nil, SameSite: http.SameSiteStrictMode,
	})
	c.status(http.StatusNoContent)
}

func (c *call) whoAmI() error {
	type user struct {
		Name  string   `json:"name"`
		Roles []string `json:"role"`
	}
	role := "MQWebUser"
	if c.connection.AllowAdmin() == nil {
		role = "MQWebAdmin"
	}
	return c.writeJSON(http.StatusOK, map[string][]user{"user": {{c.connection.User(), []string{role}}}})
}
