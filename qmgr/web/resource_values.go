package web

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
)

// These make the fields of resources, one for each way in which MQSC's text becomes JSON.

func converted(path string, attr mqsc.Attr, convert func(string) any) resourceField {
	return resourceField{path: path, attrs: []mqsc.Attr{attr}, value: func(r displayed) any { return convert(r[attr]) }}
}

func textField(path string, attr mqsc.Attr) resourceField {
	return converted(path, attr, func(text string) any { return text })
}

// numberField gives NO as 0, as UNCOM means it, and any other word, such as AUTO, as -1.
func numberField(path string, attr mqsc.Attr) resourceField {
	return converted(path, attr, func(text string) any {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil || text == "NO" {
			return n
		}
		return int64(-1)
	})
}

// switchField is true while the attribute has that value.
func switchField(path string, attr mqsc.Attr, on string) resourceField {
	return converted(path, attr, func(text string) any { return text == on })
}

// spellings has the API's words for MQSC's, where they are not just those in lower case.
type spellings map[string]string

func wordField(path string, attr mqsc.Attr, words spellings) resourceField {
	return converted(path, attr, func(text string) any { return cmp.Or(words[text], strings.ToLower(text)) })
}

var asManager = spellings{"QMGR": "asQmgr"}

// timeField gives a date and a time of day in UTC, or "" for what has never happened.
func timeField(path string, date, clock mqsc.Attr) resourceField {
	return resourceField{path: path, attrs: []mqsc.Attr{date, clock}, value: func(r displayed) any {
		moment, err := time.ParseInLocation(time.DateOnly+" 15.04.05", r[date]+" "+r[clock], time.Local)
		if err != nil {
			return ""
		}
		return moment.UTC().Format("2006-01-02T15:04:05.000Z")
	}}
}

func connectionField(path string) resourceField {
	return converted(path, "CONNAME", func(conname string) any {
		connections := []jsonObject{}
		addresses, err := mqsc.ParseConname(conname)
		if err != nil && conname != "" {
			return []jsonObject{{"host": conname}}
		}
		for _, address := range addresses {
			host, digits, _ := net.SplitHostPort(address) // ParseConname has joined them
			port, _ := strconv.Atoi(digits)
			connections = append(connections, jsonObject{"host": host, "port": port})
		}
		return connections
	})
}

func alwaysShown(f resourceField) resourceField {
	f.always = true
	return f
}

// onlyWhere leaves a field out unless another attribute has one of some values.
func (f resourceField) onlyWhere(attr mqsc.Attr, values ...string) resourceField {
	value := f.value
	f.attrs = append(slices.Clone(f.attrs), attr)
	f.value = func(r displayed) any {
		if !slices.Contains(values, r[attr]) {
			return nil
		}
		return value(r)
	}
	return f
}
