package client

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/schemas"
)

// Any body must be survived, and any payload must arrive as encoding/json would give it.
func FuzzDecodeTrigger(f *testing.F) {
	for _, payload := range []string{
		`{"n":12345678901234567890.10,"s":"<é\u00e9\"\\>"}`, `null`, `[]`, `""`, `-0e1`, `{"a":}`, "\x00",
		`1,"later_field":[{"a":"}"}]`, strings.Repeat("[", 100_000),
	} {
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		const subject = "belfry.trigger.live.a"
		_, _ = decodeTrigger(schemas.DefaultNamespace, &nats.Msg{Subject: subject, Data: []byte(payload)})
		body := []byte(`{"id":"a@1","schedule":"a","fired_at":"2027-01-04T07:30:00.002-05:00","payload":` + payload + `}`)
		got, err := decodeTrigger(schemas.DefaultNamespace, &nats.Msg{Subject: subject, Data: body})
		var want schemas.Trigger
		if json.Valid([]byte(payload)) && json.Unmarshal(body, &want) == nil && (err != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	})
}
