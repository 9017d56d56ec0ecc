package schemas

import (
	"strings"
)

// Limits on a name.
const (
	MaxNameBytes  = 200
	MaxNameTokens = 8
)

// CheckName reports whether name may name a schedule, timetable or calendar.
// field is what the error blames.
func CheckName(field, name string) error {
	if !wellFormed(name, false) {
		return Invalid(field, name, "a name is 1 to 8 dot-separated tokens of A-Z, a-z, 0-9, _ and -, 200 bytes at most")
	}
	return nil
}

// CheckPattern reports whether pattern is a name in which a token may be "*"
// and the last token may be ">".
func CheckPattern(field, pattern string) error {
	if !wellFormed(pattern, true) {
		return Invalid(field, pattern, `a pattern is a name in which "*" stands for one token and a final ">" for the rest, such as billing.*.acme or billing.>`)
	}
	return nil
}

func wellFormed(name string, wildcards bool) bool {
	if len(name) > MaxNameBytes || strings.Count(name, ".") >= MaxNameTokens {
		return false
	}
	for more := true; more; {
		var token string
		token, name, more = strings.Cut(name, ".")
		if wildcards && (token == "*" || token == ">" && !more) {
			continue
		}
		if token == "" || strings.ContainsFunc(token, notNameRune) {
			return false
		}
	}
	return true
}

func notNameRune(r rune) bool {
	ok := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-'
	return !ok
}

// Match reports whether name falls under pattern, by NATS's wildcard rules.
func Match(pattern, name string) bool {
	for {
		want, patternRest, patternMore := strings.Cut(pattern, ".")
		got, nameRest, nameMore := strings.Cut(name, ".")
		switch {
		case want == ">":
			return true
		case want != "*" && want != got, patternMore != nameMore:
			return false
		case !patternMore:
			return true
		}
		pattern, name = patternRest, nameRest
	}
}
