package web

import (
	"math"
	"net/http"
	"slices"

	"github.com/siding-mq/siding/mqsc"
)

// recordPage is a page of the records of one DISPLAY. Total counts those that pass the filter.
type recordPage struct {
	Total   int64    `json:"total"`
	PerPage int      `json:"perPage"`
	Records []record `json:"records"`
}

// topics gives the topic strings that are in use.
func (c *call) topics() error {
	return c.pageOf(mqsc.Parts{Noun: "TPSTATUS", Name: "#"}, "TOPICSTR", "ADMIN")
}

// subscriptions gives those of every member, or those that get one topic string's publications.
func (c *call) subscriptions() error {
	command := mqsc.Parts{Noun: "SBSTATUS", Name: "*", Parameters: []mqsc.Part{{Keyword: "SUBTYPE", Values: []string{"ALL"}}}}
	if topic := c.query.Get("topic"); topic != "" {
		command = mqsc.Parts{Noun: "TPSTATUS", Name: topic, Parameters: []mqsc.Part{{Keyword: "TYPE", Values: []string{"SUB"}}}}
	}
	return c.pageOf(command, "SUB", "TOPICSTR", "DEST")
}

// pageOf runs a DISPLAY, and gives a page of the records in which one of some attributes fits the filter.
func (c *call) pageOf(command mqsc.Parts, filtered ...mqsc.Attr) error {
	skip, err := c.queryNumber("skip", 0, math.MaxInt32)
	if err != nil {
		return err
	}
	command.Verb, command.Show = string(mqsc.Display), []string{"ALL"}
	text, err := command.Text()
	if err == nil {
		_, err = mqsc.Statement{Text: text}.Parse()
	}
	if err != nil {
		return failf(http.StatusBadRequest, "%v", err)
	}
	page, filter := recordPage{PerPage: rowsPerPage, Records: []record{}}, newTextFilter(c.query.Get("filter"))
	c.display(text, func(fields []mqsc.Field) {
		if !slices.ContainsFunc(fields, func(f mqsc.Field) bool { return slices.Contains(filtered, f.Name) && filter.passes(f.Value) }) {
			return
		}
		if page.Total >= skip && len(page.Records) < rowsPerPage {
			page.Records = append(page.Records, recordParameters(fields))
		}
		page.Total++
	})
	return c.writeJSON(http.StatusOK, page)
}
