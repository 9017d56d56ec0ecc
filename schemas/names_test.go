package schemas

import (
	"strings"
	"testing"
)

func TestNamesAndPatterns(t *testing.T) {
	for _, c := range []struct {
		text          string
		name, pattern bool
	}{
		{"a", true, true}, {"A-b_9.c.d.e.f.g.h.i", true, true}, {strings.Repeat("a", 200), true, true},
		{"a.*.b", false, true}, {"a.>", false, true}, {">", false, true},
		{"", false, false}, {"a.", false, false}, {".a", false, false}, {"a b", false, false}, {"é", false, false}, {"a/b", false, false},
		{"a*", false, false}, {">.a", false, false}, {"a.b.c.d.e.f.g.h.i", false, false}, {strings.Repeat("a", 201), false, false},
	} {
		if name, pattern := CheckName("f", c.text) == nil, CheckPattern("f", c.text) == nil; name != c.name || pattern != c.pattern {
			t.Errorf("%q: name %v, pattern %v", c.text, name, pattern)
		}
	}
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"a", "a", true}, {"a", "a.b", false}, {"a.b", "a", false}, {"a.*", "a.b", true}, {"a.*", "a.b.c", false},
		{"*.b", "a.b", true}, {"a.>", "a", false}, {"a.>", "a.b.c", true}, {"a.>", "ab.c", false}, {">", "a", true},
	} {
		if Match(c.pattern, c.name) != c.want {
			t.Errorf("Match(%q, %q) is not %v", c.pattern, c.name, c.want)
		}
	}
}
