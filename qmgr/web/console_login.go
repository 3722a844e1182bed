package web

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"time"
)

func (c *call) fromConsole() bool { return c.request.Header.Values(consoleHeader) != nil }

// cookie names the login cookie. A browser sends a host's cookies to all of its ports,
// so the consoles of two queue managers there would log each other out if they shared a name.
func (c *call) cookie() string {
	if c.fromConsole() {
		return fmt.Sprintf("%s_%d", cookieName, c.listener.Addr().(*net.TCPAddr).Port)
	}
	return cookieName
}

// cookieEnds returns when the login of the request's cookie ends, or zero if that login is not known here.
func (c *call) cookieEnds() (ends time.Time, hasCookie bool) {
	cookie, err := c.request.Cookie(c.cookie())
	if err != nil {
		return time.Time{}, false
	}
	c.sessions.mu.Lock()
	defer c.sessions.mu.Unlock()
	return c.sessions.byDigest[sha256.Sum256([]byte(cookie.Value))].ends, true
}

// loginEnd says why a cookie is refused.
type loginEnd string

const (
	// endForgotten follows a restart, a failover or a logout.
	endForgotten loginEnd = "forgotten"
	endTime      loginEnd = "time"
	// endWithdrawn follows a change to the user's password, rights or rules.
	endWithdrawn loginEnd = "withdrawn"
)

// greeting is what the login form shows to anyone.
type greeting struct {
	Manager string `json:"manager"`
	// Ended is the cause if the request's cookie is refused, and is blank if it has none.
	Ended loginEnd `json:"ended,omitempty"`
	// Replica says, on an instance that is not active, which is.
	Replica string `json:"replica,omitempty"`
}

func (c *call) greeting() error {
	g := greeting{Manager: c.manager.Name()}
	switch ends, hasCookie := c.cookieEnds(); {
	case !hasCookie:
	case ends.IsZero():
		g.Ended = endForgotten
	case time.Now().After(ends):
		g.Ended = endTime
	default:
		g.Ended = endWithdrawn
	}
	return c.writeJSON(http.StatusOK, g)
}

type consoleSession struct {
	Manager string `json:"manager"`
	User    string `json:"user"`
	// Seconds is how long the login has left. It is absent for one that has no cookie, and so cannot be ended.
	Seconds *float64 `json:"seconds,omitempty"`
}

func (c *call) session() error {
	s := consoleSession{Manager: c.manager.Name(), User: c.connection.User()}
	if ends, _ := c.cookieEnds(); !ends.IsZero() {
		s.Seconds = new(time.Until(ends).Seconds())
	}
	return c.writeJSON(http.StatusOK, s)
}
