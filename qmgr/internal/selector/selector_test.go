package selector

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/internal/message"
)

func subjectOf(t testing.TB, m *amqp.Message) *Subject {
	t.Helper()
	m.Data = [][]byte{make([]byte, 1024)}
	data, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	read, err := message.Read(data)
	if err != nil {
		t.Fatal(err)
	}
	return &Subject{Message: read, Priority: 7, Persistent: true, Expiry: 9000, Size: 1200, Address: "ORDERS"}
}

func sample(t testing.TB) *Subject {
	return subjectOf(t, &amqp.Message{
		Header:      &amqp.MessageHeader{Priority: 1},
		Annotations: amqp.Annotations{"x-opt-zone": "north"},
		Properties: &amqp.MessageProperties{
			MessageID: "ID:1", CorrelationID: "c1", Subject: new("order"), UserID: []byte("ann"),
			GroupID: new("g"), GroupSequence: new(uint32(3)), CreationTime: new(time.UnixMilli(5000)),
		},
		ApplicationProperties: map[string]any{
			"color": "red", "quote": "it's", "age": "21", "größe": "añb", "order-id": 5, "notes": "x", "flag": "true",
			"n": 10, "tiny": int8(-3), "unsigned": uint16(7), "huge": uint64(math.MaxUint64), "least": int64(math.MinInt64),
			"price": 2.5, "single": float32(1.1), "nan": math.NaN(), "on": true, "off": false,
			"nothing": nil, "blob": []byte("red"), "when": time.UnixMilli(42), "$a_1": 1, "and": 1,
		},
	})
}

func mustCompile(t testing.TB, text string) *Selector {
	t.Helper()
	s, err := Compile(text)
	if err != nil {
		t.Fatalf("%.80s: %v", text, err)
	}
	return s
}

func TestEvaluation(t *testing.T) {
	m := sample(t)
	for want, selectors := range map[truth][]string{
		yes: {
			"TRUE", "on", "NOT off", "not not on", "on = TRUE", "on <> off", "(n > 1) = on",
			"color = 'red'", "color <> 'Red'", "quote = 'it''s'", "'' = ''", "größe = 'añb'", "$a_1 = 1", "notes = 'x'",
			`"order-id" = 5`, `"and" = 1`, `"m.x-opt-zone" = 'north'`, "n\t=\r\n10",
			"n = 10L", "n = 0xA", "n = 012", "n = 10.", "n = 1E1", "n = 100e-1", "price = .25e+1", "price = 2.5d", "single = 1.1f",
			"0 = 0L", "0xFFFFFFFFFFFFFFFF = -1", "-0x1e = -30", "least = -9223372036854775808",
			"tiny = -3", "unsigned = 7", "huge > 9223372036854775807 / 2", "when = 42", "9007199254740993 <> 9007199254740992",
			"n < 11", "n <= 10", "n > 9.5", "n >= 10", "nan <> nan",
			"2 + 3 * 4 = 14", "(2 + 3) * 4 = 20", "10 - 3 - 2 = 5", "24 / 4 / 2 = 3", "n / 4 = 2", "n / 4.0 = price",
			"-n = -10", "- -n = +n", "n-1 = 9", "n - -1 = 11", "1 / 0.0 > 1e300", "least / -1 = least",
			"on OR off AND off", "NOT n = 3", "NOT off AND on", "missing = 1 OR on", "on OR missing",
			"n BETWEEN 10 AND 11", "n between 9 and 10 AND on", "n NOT BETWEEN 11 AND 12", "n NOT BETWEEN missing AND 9",
			"color IN ('blue', 'red')", "color NOT IN ('blue')", "n NOT IN ('10')",
			"color LIKE 'r_d'", "color NOT LIKE 'b%'", "größe LIKE 'a_b'", `'5%' LIKE '_\%' ESCAPE '\'`,
			"missing IS NULL", "nothing IS NULL", "Color IS NULL", "blob IS NOT NULL", "missing + 1 IS NULL",
			"JMSPriority = 7", "AMQPriority = 7", "JMSDeliveryMode = 'PERSISTENT'", "AMQDurable = 'DURABLE'",
			"JMSTimestamp = 5000", "AMQTimestamp = 5000", "JMSExpiration = 9000", "AMQExpiration = 9000",
			"JMSMessageID = 'ID:1'", "AMQUserID = 'ID:1'", "JMSCorrelationID = 'c1'", "JMSType = 'order'",
			"JMSXGroupID = 'g'", "AMQGroupID = 'g'", "JMSXGroupSeq = 3", "JMSXUserID = 'ann'", "AMQSize = 1200", "AMQAddress = 'ORDERS'",
			"convert_string_expressions:age > 18", "convert_string_expressions:age + 1 = 22", "convert_string_expressions:flag = TRUE",
			"hyphenated_props:order-id = 5", "hyphenated_props:convert_string_expressions:order-id < age",
		},
		no: {
			"FALSE", "off", "color = 'RED'", "color = 'red '", "n <> 10.0", "single = 1.1", "nan = nan", "nan < 1",
			"age > 18", "age = 21", "age <> 21", "on = 1", "blob = 'red'", "blob = blob", "color < quote", "on > off",
			"missing = 1 AND off", "off AND missing", "(on OR off) AND off",
			"n BETWEEN 11 AND 9", "n BETWEEN missing AND 9", "n NOT BETWEEN 10 AND 10", "age BETWEEN 1 AND 99", "age NOT BETWEEN 1 AND 2",
			"color IN ('blue')", "n IN ('10')", "n LIKE '%'", `'5x' LIKE '_\%' ESCAPE '\'`, "color IS NULL", "missing IS NOT NULL",
			"convert_string_expressions:color > 18", "convert_string_expressions:age = '21.0'",
		},
		unknown: {
			"missing", "NULL", "NOT missing", "color", "missing = 1", "missing <> 1", "NOT (missing = 1)", "1 = missing",
			"missing = missing", "n = NULL", "missing + 1 > 0", "-missing < 0", "n / 0 = 1", "color + 1 = 1",
			"missing AND on", "missing OR off", "missing AND missing", "missing OR missing", "(missing = 1) = on",
			"missing BETWEEN 1 AND 2", "missing NOT BETWEEN 1 AND 2", "n BETWEEN missing AND 11",
			"missing IN ('a')", "missing NOT IN ('a')", "missing LIKE '%'", "missing NOT LIKE '%'",
		},
	} {
		for _, text := range selectors {
			s := mustCompile(t, text)
			if got := s.condition.test(m); got != want || s.Matches(m) != (want == yes) || s.String() != text {
				t.Errorf("%s is %d, want %d (1 true, 0 unknown, -1 false)", text, got, want)
			}
		}
	}
}

func TestMessageWithNoSections(t *testing.T) {
	s := mustCompile(t, `a IS NULL AND "m.a" IS NULL AND JMSMessageID IS NULL AND JMSXUserID IS NULL AND JMSType IS NULL
		AND JMSTimestamp = 0 AND JMSExpiration = 0 AND JMSDeliveryMode = 'NON_PERSISTENT' AND AMQDurable = 'NON_DURABLE'`)
	if !s.Matches(&Subject{}) {
		t.Error("it does not match")
	}
}

func TestIdentifiersReadAsJMSShowsThem(t *testing.T) {
	for want, id := range map[string]any{
		"ID:AMQP_NO_PREFIX:x": "x",
		"ID:AMQP_ULONG:7":     uint64(7),
		"ID:AMQP_BINARY:0AFF": []byte{10, 255},
		"ID:AMQP_UUID:ab000000-0000-0000-0000-000000000001": amqp.UUID{0: 0xab, 15: 1},
	} {
		m := subjectOf(t, &amqp.Message{Properties: &amqp.MessageProperties{MessageID: id}})
		if !mustCompile(t, "JMSMessageID = '"+want+"'").Matches(m) {
			t.Errorf("%v does not read as %s", id, want)
		}
	}
}

func TestBlankSelectsEverything(t *testing.T) {
	if s := mustCompile(t, " \t\n"); s != nil || !s.Matches(&Subject{}) || s.String() != "" {
		t.Errorf("got %#v", s)
	}
}

func TestMistakesGiveTheirPosition(t *testing.T) {
	for text, want := range map[string]string{
		"color =":                   "position 8: it ends before",
		"color = 'red":              "position 9: the string has no closing quote",
		"color == 'red'":            `position 8: "=" is not expected`,
		"color != 'red'":            `position 7: "!=" is not an operator; write <>`,
		"a = 1 b = 2":               `position 7: "b" is not expected`,
		"a = 1 AND":                 "position 10: it ends before",
		"a = 1 AND\n  OR b":         `line 2, position 3: "OR" is not expected`,
		"größe ? 1":                 `position 7: "?" is not expected`,
		"a = \x1b":                  `position 5: "\x1b" is not expected`,
		"(a = 1":                    "position 7: it ends before",
		"a = 1)":                    `position 6: ")" is not expected`,
		"a < b < c":                 `position 7: "<" is not expected`,
		"a NOT = 1":                 `position 7: "=" is not expected`,
		"a IS 1":                    `position 6: "1" is not expected`,
		"a IN ()":                   `position 7: ")" is not expected`,
		"a IN ('x', 2)":             `position 12: "2" is not expected`,
		"a LIKE b":                  `position 8: "b" is not expected`,
		"a BETWEEN 1 OR 2":          `position 13: "OR" is not expected`,
		"like = 1":                  `position 1: "LIKE" is not expected`,
		`"" = 1`:                    "position 1: the quoted name is empty",
		"a LIKE 'x' ESCAPE 'ab'":    "position 19: ESCAPE takes exactly one character",
		"a LIKE 'x!' ESCAPE '!'":    "position 8: the pattern ends with its escape character",
		"a = 9223372036854775808":   "position 5: \"9223372036854775808\" is not a number",
		"a = 09":                    "position 5: \"09\" is not a number",
		"a = 1.5L":                  "position 5: \"1.5L\" is not a number",
		"a = 1e999":                 "position 5: \"1e999\" is not a number",
		"a + 1":                     "position 1: a condition is needed here, not a number",
		"a AND 'x'":                 "position 7: a condition is needed here, not a string",
		"NOT 1":                     "position 5: a condition is needed here, not a number",
		"a > 'x'":                   "position 5: a number is needed here, not a string",
		"a = 1 + TRUE":              "position 9: a number is needed here, not a condition",
		"1 LIKE 'x'":                "position 1: a string is needed here, not a number",
		"XPATH '/a'":                "position 1: XPATH is not supported",
		"hyphenated_props:a-b = = ": `position 24: "=" is not expected`,
		"hyphenated_props:":         "position 18: it ends before",
	} {
		if s, err := Compile(text); s != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func nested(levels int) string {
	return strings.Repeat("(", levels) + "on" + strings.Repeat(")", levels)
}

func TestLimitsRefuse(t *testing.T) {
	for text, want := range map[string]string{
		"on" + strings.Repeat(" ", MaxBytes-1):                "the limit is 64 KiB",
		nested(maxDepth + 1):                                  "position 201: parentheses are nested more than 200 levels",
		strings.Repeat("(", MaxBytes):                         "position 201",
		"a LIKE '%" + strings.Repeat("_", maxSearch+1) + "%'": "longer than 256 characters",
	} {
		if _, err := Compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %s", text, err, want)
		}
	}
}

func TestLargestSelectorsWork(t *testing.T) {
	fill := func(first, repeated, last string) string {
		return first + strings.Repeat(repeated, (MaxBytes-len(first)-len(last))/len(repeated)) + last
	}
	m := sample(t)
	for _, text := range []string{
		nested(maxDepth),
		"color <> '" + strings.Repeat("(", 1000) + "'",
		fill("", "(on) AND ", "on"),
		fill("", "off OR ", "on"),
		fill("", "1+", "1 > n"),
		fill("", "NOT NOT ", "on"),
		fill("", "--", "n = 10"),
		fill("color IN (", "'x',", "'red')"),
	} {
		if !mustCompile(t, text).Matches(m) {
			t.Errorf("%.20s does not match", text)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{
		"color = 'red' AND n > 5", "NOT (n BETWEEN -1 AND 0x1F OR price / 0 <> .5e3)", `größe LIKE '%_!%' ESCAPE '!'`,
		`"m.x" IS NOT NULL`, "JMSMessageID NOT IN ('a', '''')", "convert_string_expressions:age * 2 = 42", "((", "'", "\xff\x00",
	} {
		f.Add(seed)
	}
	m := sample(f)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Compile(text)
		if err != nil {
			if len(text) <= MaxBytes && !strings.Contains(err.Error(), "position") {
				t.Fatalf("%q: no position in %v", text, err)
			}
			return
		}
		matches := s.Matches(m)
		if opposite, err := Compile("NOT (" + text + ")"); err == nil && opposite.Matches(m) && matches {
			t.Fatalf("%q and its negation both match", text)
		}
	})
}

func order(t testing.TB) *Subject {
	return subjectOf(t, &amqp.Message{
		Header:                &amqp.MessageHeader{Durable: true},
		Properties:            &amqp.MessageProperties{MessageID: "ID:1", Subject: new("order")},
		ApplicationProperties: map[string]any{"region": "eu-west", "amount": 250, "color": "red", "express": true},
	})
}

var typical = map[string]string{
	"equal":  "color = 'red'",
	"and":    "color = 'red' AND amount > 100",
	"in":     "color IN ('green', 'blue', 'red')",
	"like":   "region LIKE 'eu-%'",
	"header": "JMSPriority > 4 AND JMSType = 'order'",
}

func TestTypicalSelectorsDoNotAllocate(t *testing.T) {
	m := order(t)
	for _, text := range typical {
		s := mustCompile(t, text)
		if n := testing.AllocsPerRun(10, func() { onStack := *m; s.Matches(&onStack) }); n != 0 {
			t.Errorf("%s made %v allocations", text, n)
		}
	}
}

func BenchmarkMatches(b *testing.B) {
	// The encoder orders properties at random, so one message would be a matter of luck.
	var messages [64]*Subject
	for i := range messages {
		messages[i] = order(b)
	}
	for name, text := range typical {
		b.Run(name, func(b *testing.B) {
			s := mustCompile(b, text)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if !s.Matches(messages[i%len(messages)]) {
					b.Fatal("no match")
				}
			}
		})
	}
}
