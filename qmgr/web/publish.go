package web

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

const (
	topicPath = "/messaging/qmgr/{qmgr}/topic/{topic}/message"
	// topicPattern takes a topic string whose slashes are not escaped, as IBM MQ does.
	topicPattern = "/messaging/qmgr/{qmgr}/topic/{levels...}"

	// publicationPriority is IBM MQ's for a publication over HTTP that states none.
	publicationPriority = 4
)

func (c *call) publish() error {
	text, found := strings.CutSuffix(c.request.PathValue("levels"), "/message")
	if !found {
		return failf(http.StatusNotFound, "the path of a topic ends in /message")
	}
	if err := mqsc.CheckTopicString(text); err != nil {
		return failf(http.StatusBadRequest, "%v", err)
	}
	retain, err := strconv.ParseBool(c.query.Get("retain"))
	if err != nil && c.query.Has("retain") {
		return failf(http.StatusBadRequest, "retain is %.60q, and must be true or false", c.query.Get("retain"))
	}
	producer, err := c.connection.OpenProducerTo(text, qmgr.Multicast)
	if err != nil {
		return err
	}
	defer producer.Close()
	d, err := readDraft(c.request.Header, c.version)
	if err != nil {
		return err
	}
	d.Retain, d.to = retain, appendSized(nil, codeString, []byte(text))
	if c.request.Header.Get(priorityHeader) == "" {
		d.Priority = publicationPriority
	}
	return c.send(producer, d)
}
