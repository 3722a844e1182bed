package brokerxml

import (
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestFilesReadTheSameHoweverSaved(t *testing.T) {
	clean := sample(t, "clustered.xml")
	encoded := func(label string, to encoding.Encoding) string {
		text, err := to.NewEncoder().String(strings.Replace(clean, "UTF-8", label, 1))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"BOM":       "\uFEFF" + clean,
		"CRLF":      strings.ReplaceAll(clean, "\n", "\r\n"),
		"Latin-1":   encoded("ISO-8859-1", charmap.ISO8859_1),
		"UTF-16LE":  encoded("UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":  encoded("utf-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"prefixed":  regexp.MustCompile(`<(/?)([a-z])`).ReplaceAllString(strings.ReplaceAll(clean, "xmlns=", "xmlns:c="), "<${1}c:$2"),
		"padded":    regexp.MustCompile(`>([^<\s]+)</`).ReplaceAllString(clean, ">\n\t $1 \n</"),
		"commented": strings.Replace(clean, ">250<", ">2<!-- was 9 --><![CDATA[50]]><", 1),
	} {
		if got := mustTranslate(t, text); string(got.Script) != sample(t, "clustered.mqsc") {
			t.Errorf("%s: got\n%s", name, got.Script)
		}
	}
}

func including(attributes, content string) string {
	return `<core xmlns:x="` + includeSpace + `"><x:include ` + attributes + ">" + content + "</x:include></core>"
}

func TestIncludedFilesAreRead(t *testing.T) {
	delay := forAll("<redistribution-delay>7</redistribution-delay>")
	for _, text := range []string{
		including(`href="${part}.xml"`, ""),
		including(`href="missing.xml"`, "<x:fallback>"+delay+"</x:fallback>"),
	} {
		got := mustTranslate(t, text, "part.xml", `<address-settings><xi:include href="inner.xml"/></address-settings>`, "inner.xml", delay)
		if !strings.Contains(string(got.Script), "REDISTDL(7)") || len(got.Notices) > 0 {
			t.Errorf("%s: got\n%s%q", text, got.Script, got.Notices)
		}
	}
}

func TestUnreadableFilesAreRefused(t *testing.T) {
	for _, c := range []struct{ text, part, want string }{
		{"", "", "no XML element"},
		{"DEFINE QLOCAL(A)", "", "no XML element"},
		{"<core><addresses>", "", "unexpected EOF"},
		{"<core>\xfc</core>", "", "name its encoding"},
		{`<?xml version="1.0" encoding="klingon"?><core/>`, "", "klingon"},
		{`<!DOCTYPE core [<!ENTITY e SYSTEM "part.xml">]><core>&e;</core>`, "<a/>", "&e;"},
		{including(`href="part.xml"`, ""), "\n<message-load-balancing>X</message-load-balancing>", "part.xml: line 2"},
		{including(`href="part.xml"`, ""), `<xi:include href="broker.xml"/>`, "includes itself"},
		{including(`href="missing.xml"`, ""), "", `<xi:include> of "missing.xml"`},
		{including(`href="${dir}/a.xml"`, ""), "", "${dir} has no value"},
		{including(`href="http://127.0.0.1:0/a.xml"`, ""), "", "only local files"},
		{including(`href="."`, ""), "", "not a regular file"},
		{including(`href="part.xml" xpointer="a"`, ""), "<a/>", "xpointer"},
		{strings.Repeat(`<xi:include href="part.xml"/>`, maxFiles+1), "<a/>", "limit of 1000"},
		{strings.Repeat("<a>", maxDepth+1), "", "limit of 64 levels"},
		{including(`href="part.xml"`, ""), strings.Repeat(" ", maxBytes), "limit of 16 MiB"},
	} {
		if _, err := translate(t, c.text, "part.xml", c.part); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s: got %v, want %s", c.text, err, c.want)
		}
	}
}
