package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const jsonType = "application/json"

// call is one request and its answer. It is the io.Writer of the answer's body.
type call struct {
	*Server
	// backend is nil on a replica.
	*backend
	// ctx ends when the client goes, the server ends, or the login is withdrawn.
	ctx        context.Context
	request    *http.Request
	response   http.ResponseWriter
	control    *http.ResponseController
	conn       clientConn
	version    version
	query      url.Values
	connection *qmgr.Connection
	// bodyShare is how much of the server's bodyBytes this call has counted.
	bodyShare int64
	answered  bool
}

func (s *Server) answer(v version, serve func(*call) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{Server: s, ctx: r.Context(), request: r, response: w, control: http.NewResponseController(w), version: v}
		active, _ := r.Context().Value(backendKey{}).(*backend)
		c.backend = cmp.Or(s.only, active)
		c.conn = r.Context().Value(clientConnKey{}).(clientConn)
		defer func() { s.bodyBytes.Add(-c.bodyShare) }()
		if r.ContentLength != 0 {
			c.allowRead() // net/http reads on through a body that was refused
		}
		// A message may be HTML, and must not run as a page of this site.
		w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")

		var err error
		if c.conn.overLimit {
			w.Header().Set("Connection", "close")
			err = reason.ResourceProblem.Refuse("the request was", "the REST API has its limit of %d connections", s.limits.connections)
		} else {
			err = serve(c)
		}
		switch {
		case err == nil:
		case c.answered || errors.Is(err, errGone):
			panic(http.ErrAbortHandler) // so that half an answer cannot pass for a whole one
		default:
			c.refuse(err)
		}
	})
}

func (c *call) header() http.Header { return c.response.Header() }

// If the connection has gone, so that no deadline can be set, the read or write says so.
func (c *call) allowRead()  { _ = c.control.SetReadDeadline(time.Now().Add(c.limits.stall)) }
func (c *call) allowWrite() { _ = c.control.SetWriteDeadline(time.Now().Add(c.limits.stall)) }

func (c *call) status(code int) {
	c.answered = true
	c.allowWrite()
	c.response.WriteHeader(code)
}

func (c *call) Write(data []byte) (written int, err error) {
	c.answered = true
	for stride := range slices.Chunk(data, paceBytes) {
		c.allowWrite()
		n, err := c.response.Write(stride)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *call) writeJSON(status int, value any) error {
	c.header().Set("Content-Type", jsonType)
	c.status(status)
	return json.NewEncoder(c).Encode(value)
}

// readBody reads a body that is not a message. It takes memory as bytes arrive, never for a length that is only claimed.
func (c *call) readBody(limit int) ([]byte, error) {
	body := &countedBody{call: c}
	err := c.copyBody(body, limit)
	return body.data, err
}

// countedBody is a body that counts towards the server's bodyBytes.
type countedBody struct {
	call *call
	data []byte
}

func (b *countedBody) Write(data []byte) (int, error) {
	c := b.call
	c.bodyShare += int64(len(data))
	if c.bodyBytes.Add(int64(len(data))) > c.limits.bodyBytes {
		return 0, reason.ResourceProblem.Refuse("the request was", "the bodies of all requests together may have %d MiB", c.limits.bodyBytes>>20)
	}
	b.data = append(b.data, data...)
	return len(data), nil
}

// copyBody writes the request's body, as it arrives, to a writer whose errors are refusals.
func (c *call) copyBody(to io.Writer, limit int) error {
	tooLong := func() error {
		c.header().Set("Connection", "close")
		return failf(http.StatusRequestEntityTooLarge, "the body is longer than the limit of %d bytes", limit)
	}
	switch length := c.request.ContentLength; {
	case length == 0:
		return nil
	case length > int64(limit):
		return tooLong()
	}
	for size, ended := int64(0), false; !ended; {
		c.allowRead()
		stride := int64(paceBytes)
		if c.request.ContentLength > 0 {
			stride = min(stride, c.request.ContentLength-size) // which keeps the buffer small for a small body
		}
		n, err := io.CopyN(to, c.request.Body, stride)
		size += n
		ended = err == io.EOF || size == c.request.ContentLength
		switch _, refused := errors.AsType[*reason.Error](err); {
		case size > int64(limit):
			return tooLong()
		case refused:
			return err
		case errors.Is(err, os.ErrDeadlineExceeded):
			return failf(http.StatusRequestTimeout, "the body stalled: each %d KiB must arrive within %v", paceBytes>>10, c.limits.stall)
		case err != nil && !ended:
			return failf(http.StatusBadRequest, "cannot read the body: %v", err)
		}
	}
	// The deadline would otherwise end a long wait as if the client had gone.
	return c.control.SetReadDeadline(time.Time{})
}

// readJSON refuses a field that it does not know, since ignoring one could widen a command.
func (c *call) readJSON(limit int, into any) error {
	if media, _, _ := mime.ParseMediaType(c.request.Header.Get("Content-Type")); media != jsonType {
		return failf(http.StatusUnsupportedMediaType, "the Content-Type must be %s", jsonType)
	}
	body, err := c.readBody(limit)
	if err != nil {
		return err
	}
	if !json.Valid(body) || !utf8.Valid(body) {
		return failf(http.StatusBadRequest, "the body must be one JSON object, in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return failf(http.StatusBadRequest, "the body is not what this path takes: %.200v", err)
	}
	return nil
}

// readQuery is strict because a misspelt filter would get somebody else's message.
func (c *call) readQuery(known func(string) bool) (err error) {
	if c.query, err = url.ParseQuery(c.request.URL.RawQuery); err != nil {
		return failf(http.StatusBadRequest, "the query is malformed: %.200v", err)
	}
	for name, values := range c.query {
		if !known(name) {
			return failf(http.StatusBadRequest, "this call takes no query parameter %.60q", name)
		}
		if len(values) > 1 || values[0] == "" {
			return failf(http.StatusBadRequest, "the query parameter %s must have exactly one value", name)
		}
	}
	return nil
}

func (c *call) queryNumber(name string, absent, greatest int64) (int64, error) {
	if !c.query.Has(name) {
		return absent, nil
	}
	return number(name, c.query.Get(name), 0, greatest)
}

func number(name, text string, least, greatest int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > greatest {
		return 0, failf(http.StatusBadRequest, "%s is %.60q, and must be a number from %d to %d", name, text, least, greatest)
	}
	return n, nil
}
