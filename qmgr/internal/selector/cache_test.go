package selector

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"
)

func compileCached(t *testing.T, c *Cache, text string) *Selector {
	t.Helper()
	s, err := c.Compile(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func isAlive(s weak.Pointer[Selector]) bool {
	runtime.GC()
	return s.Value() != nil
}

func TestTheCacheKeepsASelectorWhileItIsUsedAndBrieflyAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Cache
		used, unused := compileCached(t, &c, "a = 1"), weak.Make(compileCached(t, &c, "a = 2"))
		c.Tend(time.Now().Add(keepUnused - time.Second))
		if !isAlive(unused) {
			t.Error("an unused selector was dropped early")
		}
		c.Tend(time.Now().Add(keepUnused))
		if isAlive(unused) {
			t.Error("an unused selector outlived its time")
		}
		c.Tend(time.Now().Add(keepUnused))
		if len(c.byText) != 1 {
			t.Errorf("%d texts are listed, want only the one in use", len(c.byText))
		}
		if compileCached(t, &c, "a = 1") != used {
			t.Error("a selector in use was compiled again")
		}
	})
}

func TestTheCacheBoundsTheUnusedSelectorsThatItKeeps(t *testing.T) {
	var c Cache
	padding := strings.Repeat("x", keepUnusedBytes/8)
	first := weak.Make(compileCached(t, &c, "a = '"+padding+"'"))
	for i := range 8 {
		compileCached(t, &c, fmt.Sprintf("a = '%s%d'", padding, i))
	}
	if isAlive(first) {
		t.Error("the first is still kept, beyond the bound")
	}
	runtime.KeepAlive(&c)
}

func TestTheCacheKeepsNothingForBlankOrBadText(t *testing.T) {
	var c Cache
	if s, err := c.Compile(""); s != nil || err != nil {
		t.Errorf("blank text gave %v, %v", s, err)
	}
	if s, err := c.Compile("a = = 1"); s != nil || err == nil {
		t.Errorf("bad text gave %v, %v", s, err)
	}
	if len(c.byText) != 0 {
		t.Errorf("%d texts are listed", len(c.byText))
	}
}
