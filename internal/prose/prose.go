// Package prose puts lists and numbers into English for summaries and messages.
package prose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// List joins items as "a, b and c", with the given word before the last.
func List(items []string, word string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " " + word + " " + items[last]
}

// Runs names sorted values, putting "first to last" for three or more in a row.
func Runs(values []int, name func(int) string) []string {
	var out []string
	for len(values) > 0 {
		n := 1
		for n < len(values) && values[n] == values[0]+n {
			n++
		}
		if n < 3 {
			out, values = append(out, name(values[0])), values[1:]
		} else {
			out, values = append(out, name(values[0])+" to "+name(values[n-1])), values[n:]
		}
	}
	return out
}

// Nearest returns up to three of the known words that are at most edits away
// from word, whatever their case, nearest first.
func Nearest(word string, known []string, edits int) []string {
	var near []string
	distance := map[string]int{}
	for _, k := range known {
		if len(word) > len(k)+edits {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(k)); d <= edits {
			near, distance[k] = append(near, k), d
		}
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(distance[a]-distance[b], strings.Compare(a, b)) })
	return near[:min(len(near), 3)]
}

// Suggest returns "; did you mean a or b?", or nothing if there are no words.
func Suggest(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return "; did you mean " + List(words, "or") + "?"
}
