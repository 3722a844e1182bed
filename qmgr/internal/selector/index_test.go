package selector

import (
	"fmt"
	"slices"
	"testing"

	"github.com/Azure/go-amqp"
)

func TestAnIndexFindsExactlyTheSelectorsThatMatch(t *testing.T) {
	texts := []string{
		"color = 'red'", "'red' = color", "color = 'blue'", "color <> 'blue'", "NOT color = 'blue'", "color = 'blue' OR n = 10",
		"n = 10", "n = 10.0", "n = 11", "n = '10'", "price = 2.5", "single = 1.1f", "tiny = -3", "nan = nan", "on = TRUE", "blob = 'red'", "when = 42",
		"age = 21", "convert_string_expressions:age = 21", "missing = 'x'", "nothing = NULL", "n + 1 = 11", "color = color",
		"JMSCorrelationID = 'c1'", "JMSCorrelationID = 'c2'", "JMSPriority = 7", `"m.x-opt-zone" = 'north'`,
		"color = 'red' AND n = 10", "color = 'red' AND n = 11", "n > 1 AND (color = 'red' AND JMSType = 'order')",
	}
	m := sample(t)
	var index Index[string]
	for _, text := range texts {
		index.Add(text, mustCompile(t, text))
	}
	for ; len(texts) > 0; texts = texts[1:] {
		want := slices.DeleteFunc(slices.Sorted(slices.Values(texts)), func(text string) bool { return !mustCompile(t, text).Matches(m) })
		if got := slices.Sorted(index.Matching(m)); !slices.Equal(got, want) {
			t.Fatalf("found %q, want %q", got, want)
		}
		index.Remove(texts[0])
	}
	if index.Len()+index.Effort()+len(index.byKey) != 0 {
		t.Errorf("an emptied index still has %+v", index)
	}
}

func TestEqualitySelectorsAreNotTriedOneByOne(t *testing.T) {
	m := subjectOf(t, &amqp.Message{Properties: &amqp.MessageProperties{CorrelationID: "c500", Subject: new("reply")}})
	for _, form := range []string{"JMSCorrelationID = 'c%d'", "JMSType = 'reply' AND JMSCorrelationID = 'c%d'"} {
		var index Index[int]
		for i := range 1000 {
			index.Add(i, mustCompile(t, fmt.Sprintf(form, i)))
		}
		tried := 0
		for items := range index.candidates(m) {
			tried += len(items)
		}
		if found := slices.Collect(index.Matching(m)); tried > 2 || !slices.Equal(found, []int{500}) {
			t.Errorf("%s: tried %d and found %v", form, tried, found)
		}
	}
}
