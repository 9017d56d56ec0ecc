package stream

import "context"

// Anyone who may publish to a stream can store a message with no body and a
// Status header. The client library takes that for a notice from the server and
// never hands it over, so readers fetch it with a plain get, whose reply is JSON.

func (m Message) looksLikeNotice() bool { return len(m.Body) == 0 && m.Header.Get("Status") != "" }

// noticeAt returns the first message from a sequence on, among those subjects
// or all, if it looks like a notice.
func (s Stream) noticeAt(ctx context.Context, from uint64, subjects ...string) (Message, bool) {
	if len(subjects) == 0 {
		subjects = []string{">"}
	}
	var first Message
	for _, subject := range subjects {
		m, err := s.get(ctx, getRequest{Seq: from, Next: subject})
		if err != nil {
			return Message{}, false
		}
		if m.Seq != 0 && (first.Seq == 0 || m.Seq < first.Seq) {
			first = m
		}
	}
	return first, first.looksLikeNotice()
}

// passNotices handles the messages ahead that a consumer cannot get past, and
// reports whether there were any.
func (t *Tail) passNotices(ctx context.Context) (passed bool, err error) {
	for {
		m, ok := t.stream.noticeAt(ctx, t.At()+1, t.filters...)
		if !ok {
			return passed, nil
		}
		if err := t.take(m); err != nil {
			return passed, err
		}
		passed = true
	}
}
