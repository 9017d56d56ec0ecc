package schemas

import "strings"

// Namespace is the first token of every subject, and the prefix of streams,
// buckets and Redis keys.
type Namespace string

// DefaultNamespace is the namespace unless one is set.
const DefaultNamespace Namespace = "belfry"

// Topic is the part of an event's subject between the namespace and the name.
type Topic string

// The topics of the event stream.
const (
	TopicLive     Topic = "trigger.live"
	TopicCatchUp  Topic = "trigger.catchup"
	TopicMissed   Topic = "missed"
	TopicSkipped  Topic = "skipped"
	TopicCancel   Topic = "cancel"
	TopicResult   Topic = "result"
	TopicRejected Topic = "rejected"
)

// Topics lists every public topic.
var Topics = []Topic{TopicLive, TopicCatchUp, TopicMissed, TopicSkipped, TopicCancel, TopicResult, TopicRejected}

// Verb is an operation of the API.
type Verb string

// The verbs. Preview, status and the timetable and calendar lists take no
// name; list takes an optional prefix.
const (
	VerbPut             Verb = "put"
	VerbGet             Verb = "get"
	VerbDelete          Verb = "delete"
	VerbPause           Verb = "pause"
	VerbResume          Verb = "resume"
	VerbRun             Verb = "run"
	VerbBackfill        Verb = "backfill"
	VerbHistory         Verb = "history"
	VerbExplain         Verb = "explain"
	VerbList            Verb = "list"
	VerbPreview         Verb = "preview"
	VerbStatus          Verb = "status"
	VerbTimetablePut    Verb = "timetable.put"
	VerbTimetableGet    Verb = "timetable.get"
	VerbTimetableDelete Verb = "timetable.delete"
	VerbTimetableList   Verb = "timetable.list"
	VerbCalendarPut     Verb = "calendar.put"
	VerbCalendarGet     Verb = "calendar.get"
	VerbCalendarDelete  Verb = "calendar.delete"
	VerbCalendarList    Verb = "calendar.list"
)

// HeaderRevision makes a put or delete conditional on the stored revision.
// 0 means that the name must not exist.
const HeaderRevision = "Belfry-Revision"

// Check reports whether n is usable: one name token, without capitals because
// stream names are its upper case. field is what the error blames.
func (n Namespace) Check(field string) error {
	s := string(n)
	if s == "" || len(s) > 32 || s[0] == '_' || strings.ContainsFunc(s, notNameRune) || s != strings.ToLower(s) || strings.HasSuffix(s, "_changes") {
		return Invalid(field, s, `a namespace is 1 to 32 characters of a-z, 0-9, _ and -, and neither starts with "_" nor ends with "_changes"`)
	}
	return nil
}

// Subject is where events of a topic go. name may be a pattern.
func (n Namespace) Subject(topic Topic, name string) string {
	return string(n.AppendSubject(make([]byte, 0, 96), topic, name))
}

// AppendSubject appends the Subject to b.
func (n Namespace) AppendSubject(b []byte, topic Topic, name string) []byte {
	b = append(append(b, n...), '.')
	return append(append(append(b, topic...), '.'), name...)
}

// Split is the reverse of Subject, for the public topics.
func (n Namespace) Split(subject string) (topic Topic, name string, ok bool) {
	rest, ok := cutToken(subject, string(n))
	if !ok {
		return "", "", false
	}
	for _, topic := range Topics {
		if name, ok := cutToken(rest, string(topic)); ok {
			return topic, name, true
		}
	}
	return "", "", false
}

func cutToken(subject, prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(subject, prefix)
	if !ok {
		return "", false
	}
	return strings.CutPrefix(rest, ".")
}

// API is the request subject of a verb. name is empty for verbs that take none.
func (n Namespace) API(verb Verb, name string) string {
	subject := string(n) + ".api." + string(verb)
	if name == "" {
		return subject
	}
	return subject + "." + name
}

// Change is the subject on which a verb is queued without waiting for a reply.
func (n Namespace) Change(verb Verb, name string) string {
	return string(n) + ".change." + string(verb) + "." + name
}

// Stream names the event stream.
func (n Namespace) Stream() string { return strings.ToUpper(string(n)) }

// ChangesStream names the stream of queued changes.
func (n Namespace) ChangesStream() string { return n.Stream() + "_CHANGES" }

// Bucket names the key-value bucket of definitions.
func (n Namespace) Bucket() string { return string(n) + "_schedules" }
