package stream

import (
	"slices"
	"strings"
)

// reserved lists the second tokens of every namespace's subjects.
var reserved = []string{"trigger", "missed", "skipped", "cancel", "result", "rejected", "internal", "api", "change", "peer"}

// IsInbox reports whether Belfry may publish a reply to the subject. NATS does
// not check a request's reply subject against the sender's permissions, so
// without this a caller could have Belfry write into a stream or a bucket, of
// this namespace or another.
func IsInbox(reply string) bool {
	first, rest, _ := strings.Cut(reply, ".")
	second, _, _ := strings.Cut(rest, ".")
	return first != "" && first[0] != '$' && (first[0] == '_' || !slices.Contains(reserved, second))
}
