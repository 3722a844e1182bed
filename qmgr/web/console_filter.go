package web

import "strings"

// textFilter is what is typed above a list: a part of a text, or a pattern with stars for the whole of it, in any case.
// It holds the parts between the stars, and none if it passes everything.
type textFilter []string

func newTextFilter(typed string) textFilter {
	switch {
	case typed == "":
		return nil
	case !strings.Contains(typed, "*"):
		typed = "*" + typed + "*"
	}
	return strings.Split(strings.ToUpper(typed), "*")
}

func (f textFilter) passes(text string) bool {
	if f == nil {
		return true
	}
	last := len(f) - 1
	text, ok := strings.CutPrefix(strings.ToUpper(text), f[0])
	for i := 1; ok && i < last; i++ {
		_, text, ok = strings.Cut(text, f[i])
	}
	return ok && strings.HasSuffix(text, f[last])
}
