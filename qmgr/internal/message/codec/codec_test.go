package codec

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestWhatIsWrittenReadsBack(t *testing.T) {
	long, when := strings.Repeat("é", 300), time.UnixMilli(1_700_000_000_123)
	encoded := Composite(nil, Attach).Bool(true).Ubyte(9).Ushort(600).Uint(7).Uint(1<<31).Ulong(1<<40).
		String(long).Symbol("copy").Time(when).Null().Int(-5).Binary([]byte{0, 1}).Symbols("queue", "topic").
		Value(Map(nil).Symbol("k").String("v").Done()).Done()

	v, rest, err := Parse(append(encoded, "after"...))
	if err != nil || string(rest) != "after" {
		t.Fatalf("Parse left %q, %v", rest, err)
	}
	kind, list, _ := v.Described()
	f := list.Fields()
	if kind != Attach || !f.Bool() || f.Uint(0) != 9 || f.Uint(0) != 600 || f.Uint(0) != 7 || f.Uint(0) != 1<<31 || f.Ulong() != 1<<40 {
		t.Error("the descriptor or a number changed")
	}
	if f.Text() != long || f.Text() != "copy" || !f.Time().Equal(when) || f.Uint(42) != 42 {
		t.Error("text, the time or a default changed")
	}
	if n, _ := f.Next().Int(); n != -5 {
		t.Errorf("int = %d", n)
	}
	if b, _ := f.Next().Binary(); !bytes.Equal(b, []byte{0, 1}) {
		t.Errorf("binary = %x", b)
	}
	if symbols := f.Next(); !symbols.HasSymbol("topic") || symbols.HasSymbol("top") {
		t.Error("the array of symbols changed")
	}
	if text, _ := f.Map().Lookup("k").Text(); string(text) != "v" {
		t.Errorf("map holds %q", text)
	}
	if !f.Next().IsNull() || f.Err() != nil {
		t.Errorf("past the end: %v", f.Err())
	}
}

func TestDescriptorByName(t *testing.T) {
	if kind, content, _ := Value("\x00\xa3\x0eamqp:open:list\x45").Described(); kind != Open || !content.IsList() {
		t.Errorf("got descriptor %#x", kind)
	}
}

func TestFieldOfTheWrongTypeIsNamed(t *testing.T) {
	f := Value(List(nil).Uint(1).String("x").Done()).Fields()
	f.Uint(0)
	f.Bool()
	if err := f.Err(); err == nil || err.Error() != "field 2 must be a boolean" {
		t.Errorf("got %v", err)
	}
}

func TestMalformedValuesAreRefused(t *testing.T) {
	for name, input := range map[string]string{
		"nothing":              "",
		"unknown format":       "\x01",
		"short integer":        "\x70\x00",
		"4 GiB of binary":      "\xb0\xff\xff\xff\xffabc",
		"4 billion members":    "\xd0\x00\x00\x00\x05\xff\xff\xff\xff\x40",
		"4 billion elements":   "\xf0\x00\x00\x00\x06\xff\xff\xff\xff\x50\x01",
		"members left over":    "\xc0\x03\x01\x40\x40",
		"member past its list": "\xc0\x03\x01\xa1\x05hello",
		"odd map":              "\xc1\x02\x01\x40",
		"descriptor alone":     "\x00\x53\x70",
		"endless descriptors":  strings.Repeat("\x00", 1<<20),
	} {
		if _, _, err := Parse([]byte(input)); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestHugeArrayOfNullsCostsNothing(t *testing.T) {
	input := []byte("\xf0\x00\x00\x00\x05\xff\xff\xff\xff\x40")
	allocations := testing.AllocsPerRun(100, func() {
		if _, _, err := Parse(input); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestNestingLimit(t *testing.T) {
	nested := []byte{formatNull}
	for range MaxDepth {
		nested = List(nil).Value(nested).Done()
	}
	if _, _, err := Parse(nested); err != nil {
		t.Errorf("%d levels: %v", MaxDepth, err)
	}
	if _, _, err := Parse(List(nil).Value(nested).Done()); !errors.Is(err, errTooDeep) {
		t.Errorf("%d levels: %v", MaxDepth+1, err)
	}
}

func TestDamagedValuesAreReadSafely(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	whole := List(nil).Symbols("a", "b").Value(Map(nil).Symbol("k").Int(1).Done()).
		Value(Composite(nil, Source).String("Q").Done()).Time(time.Now()).Done()
	for range 20_000 {
		damaged := bytes.Clone(whole)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		v := Value(damaged[random.IntN(len(damaged)):])
		v.Bool()
		v.Uint()
		v.Int()
		v.Float()
		v.Time()
		v.Described()
		v.Lookup("k")
		v.HasSymbol("b")
		f := v.Fields()
		f.Skip(5)
		if checked, _, err := Parse(v); err == nil {
			if cut, _, _ := Split(v); !bytes.Equal(cut, checked) {
				t.Fatalf("Parse and Split disagree on %x", []byte(v))
			}
		}
	}
}
