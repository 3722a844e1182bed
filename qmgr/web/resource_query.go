package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// listQuery is what a request for queues or channels asks for.
type listQuery struct {
	// pattern is the name, in which one * stands for any characters.
	pattern string
	// kind is blank for every type.
	kind string
	// status is nil unless it is asked for.
	attributes, status resourceFields
	// A filter is on a definition or on a status, so at least one of these is nil.
	definitionFilter, statusFilter *resourceFilter
}

// listResource is a kind of object that has definitions and statuses.
type listResource struct {
	name               string
	types              spellings
	attributes, status resourceFields
}

func (c *call) readListQuery(of listResource) (q listQuery, err error) {
	named := c.request.PathValue(of.name)
	q.pattern = cmp.Or(named, c.query.Get("name"), "*")
	if strings.Contains(named, "*") || strings.Count(q.pattern, "*") > 1 {
		return q, failf(http.StatusBadRequest, "only the query parameter name may have a *, and only one")
	}
	if q.kind, err = of.kindNamed(c.query.Get("type")); err != nil {
		return q, err
	}
	if q.attributes, err = c.chosen("attributes", of.attributes); err != nil {
		return q, err
	}
	if c.query.Has("status") {
		if q.status, err = c.chosen("status", of.status); err != nil {
			return q, err
		}
	}
	if !c.query.Has("filter") {
		return q, nil
	}
	// What a filter looks at is shown too.
	f, err := parseFilter(c.query.Get("filter"), slices.Concat(of.attributes, of.status))
	switch {
	case err != nil:
	case slices.ContainsFunc(of.status, func(status resourceField) bool { return status.path == f.field.path }):
		q.statusFilter, q.status = f, append(q.status, f.field)
	default:
		q.definitionFilter, q.attributes = f, append(q.attributes, f.field)
	}
	return q, err
}

func (l listResource) kindNamed(word string) (string, error) {
	if word == "" || word == "all" {
		return "", nil
	}
	for kind, name := range l.types {
		if name == word {
			return kind, nil
		}
	}
	return "", failf(http.StatusBadRequest, "type is %.60q, and must be all, %s", word, strings.Join(slices.Sorted(maps.Values(l.types)), ", "))
}

// command is a DISPLAY of all that the name may match. MQSC takes a * only at the end.
func (q listQuery) command(noun string) mqsc.Parts {
	if prefix, _, generic := strings.Cut(q.pattern, "*"); generic {
		return mqsc.Parts{Noun: noun, Name: prefix + "*"}
	}
	return mqsc.Parts{Noun: noun, Name: q.pattern}
}

func (q listQuery) wants(name, kind string) bool {
	return fitsPattern(q.pattern, name) && (q.kind == "" || q.kind == kind)
}

func fitsPattern(pattern, text string) bool {
	prefix, suffix, generic := strings.Cut(pattern, "*")
	rest, begins := strings.CutPrefix(text, prefix)
	return text == pattern || generic && begins && strings.HasSuffix(rest, suffix)
}

// resourceFilter is a query parameter such as status.currentDepth:greaterThan:0.
type resourceFilter struct {
	field resourceField
	// orders are the results of comparing the field with value that pass.
	orders []int
	value  string
}

var filterOperators = map[string][]int{
	"lessThan": {-1}, "lessThanOrEqualTo": {-1, 0}, "equalTo": {0}, "notEqualTo": {-1, 1}, "greaterThanOrEqualTo": {0, 1}, "greaterThan": {1},
}

func parseFilter(text string, fields resourceFields) (*resourceFilter, error) {
	path, rest, _ := strings.Cut(text, ":")
	operator, value, complete := strings.Cut(rest, ":")
	i := slices.IndexFunc(fields, func(f resourceField) bool { return f.path == path })
	if !complete || filterOperators[operator] == nil {
		return nil, failf(http.StatusBadRequest, "filter must be ATTRIBUTE:OPERATOR:VALUE, with one of %s", strings.Join(slices.Sorted(maps.Keys(filterOperators)), ", "))
	}
	if i < 0 {
		return nil, failf(http.StatusBadRequest, "filter names %.60q, which is no attribute here", path)
	}
	return &resourceFilter{fields[i], filterOperators[operator], value}, nil
}

// passes is true for a nil filter, and false for a record that lacks the field.
func (f *resourceFilter) passes(r displayed) (bool, error) {
	if f == nil {
		return true, nil
	}
	order := 0
	switch got := f.field.of(r).(type) {
	case nil:
		return false, nil
	case int64:
		want, err := strconv.ParseInt(f.value, 10, 64)
		if err != nil {
			return false, failf(http.StatusBadRequest, "the filter on %s needs a number", f.field.path)
		}
		order = cmp.Compare(got, want)
	case string, bool:
		if text := fmt.Sprint(got); !fitsPattern(f.value, text) {
			order = strings.Compare(text, f.value)
		}
	default:
		return false, failf(http.StatusBadRequest, "%s is a list, and takes no filter", f.field.path)
	}
	return slices.Contains(f.orders, order), nil
}
