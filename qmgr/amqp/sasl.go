package amqp

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const (
	saslAnonymous = "ANONYMOUS"
	saslExternal  = "EXTERNAL"
	saslPlain     = "PLAIN"

	saslOK        = 0
	saslRefused   = 1
	saslTemporary = 4
)

// mechanisms are those that can work for this client, the best first.
func (c *connection) mechanisms() (offered []string) {
	if len(c.login.Certificates) > 0 {
		offered = append(offered, saslExternal)
	}
	if c.login.Channel != "" {
		offered = append(offered, saslPlain)
	}
	if c.anonymous {
		offered = append(offered, saslAnonymous)
	}
	return offered
}

// authenticate runs the SASL exchange. The outcome never says why a login failed; the log does.
func (c *connection) authenticate() error {
	offered := c.mechanisms()
	if _, err := io.WriteString(c.socket, headerSASL); err != nil {
		return err
	}
	if err := c.writeSASL(codec.Composite(nil, codec.SASLMechanisms).Symbols(offered...)); err != nil {
		return err
	}
	f, err := c.frames.next(frameSASL)
	if err != nil {
		return err
	}
	switch mechanism := f.fields.Text(); {
	case f.performative != codec.SASLInit || !slices.Contains(offered, mechanism):
		err = fmt.Errorf("the client chose SASL mechanism %.40q, and what is offered is %s", mechanism, strings.Join(offered, ", "))
	case mechanism == saslPlain:
		err = c.readPassword(f.fields.Next())
	}
	if err == nil {
		err = c.logIn()
	}
	code := uint8(saslOK)
	if refused, ok := errors.AsType[*failure](err); ok && refused.reason != reason.NotAuthorized || err != nil && c.isEnding() {
		code = saslTemporary
	} else if err != nil {
		code = saslRefused
	}
	return errors.Join(err, c.writeSASL(codec.Composite(nil, codec.SASLOutcome).Ubyte(code)))
}

// readPassword takes PLAIN's response, and asks for it if it did not come at once.
func (c *connection) readPassword(response codec.Value) error {
	if response.IsNull() {
		if err := c.writeSASL(codec.Composite(nil, codec.SASLChallenge).Binary(nil)); err != nil {
			return err
		}
		f, err := c.frames.next(frameSASL)
		if err != nil {
			return err
		}
		if f.performative == codec.SASLResponse {
			response = f.fields.Next()
		}
	}
	text, _ := response.Binary()
	parts := strings.SplitN(string(text), "\x00", 3)
	switch {
	case len(parts) != 3 || parts[1] == "":
		return errors.New("the client's SASL PLAIN response holds no user name and password")
	case parts[0] != "" && parts[0] != parts[1]:
		return errors.New("the client asks to act as another user than it logs in as, which is not supported")
	}
	c.login.User, c.login.Password = parts[1], parts[2]
	return nil
}

func (c *connection) writeSASL(body codec.Builder) error {
	var out writeBuffer
	out.add(frameSASL, 0, body.Done())
	return out.flush(c.socket)
}

func (c *connection) logIn() error {
	client, err := c.manager.Connect(c.ctx, c.login, c.cancel)
	c.login.Password = ""
	if err != nil {
		return failureOf(err)
	}
	c.client = client
	return nil
}

func (c *connection) logOut() {
	if c.leave != nil {
		c.leave()
	}
	if c.client != nil {
		c.client.Close()
	}
}
