package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// completionFailed is the completion code of anything but success.
const completionFailed = 2

// errGone means that there is nobody to answer.
var errGone = errors.New("the client has gone")

// failure is an error with its HTTP status.
type failure struct {
	status int
	reason reason.Code
	text   string
}

func (f *failure) Error() string { return f.text }

func failf(status int, format string, args ...any) *failure {
	return &failure{status: status, text: fmt.Sprintf(format, args...)}
}

// statuses gives the status of each refusal. Any other is 500.
var statuses = map[reason.Code]int{
	reason.BadSelector:         http.StatusBadRequest,
	reason.WrongQueueType:      http.StatusBadRequest,
	reason.AliasBaseType:       http.StatusBadRequest,
	reason.UnknownAliasBase:    http.StatusNotFound,
	reason.NotAuthorized:       http.StatusForbidden,
	reason.UnknownObject:       http.StatusNotFound,
	reason.UnknownManager:      http.StatusNotFound,
	reason.PutInhibited:        http.StatusMethodNotAllowed,
	reason.ClusterPutInhibited: http.StatusMethodNotAllowed,
	reason.GetInhibited:        http.StatusMethodNotAllowed,
	reason.InUse:               http.StatusConflict,
	reason.TooBigForQueue:      http.StatusRequestEntityTooLarge,
	reason.TooBigForManager:    http.StatusRequestEntityTooLarge,
	reason.TooBigForChannel:    http.StatusRequestEntityTooLarge,
	reason.QueueFull:           http.StatusServiceUnavailable,
	reason.NoSpace:             http.StatusServiceUnavailable,
	reason.ResourceProblem:     http.StatusServiceUnavailable,
	reason.NotAvailable:        http.StatusServiceUnavailable,
}

// errorBody is the answer to a request that failed.
type errorBody struct {
	Error []errorEntry `json:"error"`
}

type errorEntry struct {
	Type           string `json:"type"`
	ID             string `json:"msgId"`
	Message        string `json:"message"`
	Explanation    string `json:"explanation"`
	Action         string `json:"action"`
	CompletionCode int    `json:"completionCode,omitempty"`
	ReasonCode     int    `json:"reasonCode,omitempty"`
}

func (c *call) refuse(err error) {
	// Once the store has failed, what the queue manager says may be out of date, and another instance may answer otherwise.
	failed := c.backend != nil && c.connection != nil && c.manager.Err() != nil && reason.Of(err) != reason.ConnectionBroken
	if failed || errors.Is(err, context.Canceled) || errors.Is(err, replica.ErrDeposed) {
		err = reason.NotAvailable.Refuse("the request was", "it is ending")
	}
	f, ok := errors.AsType[*failure](err)
	if !ok {
		code := reason.Of(err)
		f = &failure{cmp.Or(statuses[code], http.StatusInternalServerError), code, err.Error()}
	}
	entry := errorEntry{
		Type: "rest", ID: fmt.Sprintf("SIDW%04dE", f.status), Explanation: http.StatusText(f.status),
		Action: "Correct what the message names, and send the request again.",
	}
	switch f.status {
	case http.StatusUnauthorized:
		if !c.fromConsole() { // a browser would put its own dialog over the console's form
			c.header().Set("WWW-Authenticate", `Basic realm="Siding", charset="UTF-8"`)
		}
	case http.StatusServiceUnavailable:
		c.header().Set("Retry-After", "1")
		entry.Action = "Send the request again later."
	case http.StatusInternalServerError:
		c.log.Warn("REST request failed", "method", c.request.Method, "path", c.request.URL.Path, "cause", err)
		entry.Action = "See the queue manager's log."
	}
	if f.reason != 0 {
		entry.CompletionCode, entry.ReasonCode, entry.Explanation = completionFailed, int(f.reason), "MQRC_"+f.reason.Name()
	}
	entry.Message = entry.ID + ": " + f.text
	_ = c.writeJSON(f.status, errorBody{[]errorEntry{entry}}) // a client that has gone needs no reason
}
