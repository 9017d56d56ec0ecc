package client

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	fastjson "github.com/goccy/go-json"

	"github.com/belfry/belfry/schemas"
)

func TestRepliesDecodeAsWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", " ", `"`, `\`, `\u`, "\n", "\x00", "<&>", "é", "\u2028", "😀", "}", "]", ",", "null"}
	text := func() string {
		var b strings.Builder
		for range r.IntN(12) {
			b.WriteString(pieces[r.IntN(len(pieces))])
		}
		return b.String()
	}
	at := time.Unix(1.8e9, 5e6).In(time.FixedZone("", 5*3600+45*60))
	for range 2000 {
		key, _ := schemas.Marshal(text())
		view := schemas.View{
			Name: "a", Revision: r.Uint64(), Summary: text(), Next: []time.Time{at}, Notes: []string{text(), text()},
			LastFiredAt: []*schemas.Stamp{nil, {Time: at}}[r.IntN(2)], LastError: []*string{nil, new(text())}[r.IntN(2)],
			Schedule: schemas.Schedule{
				Description: text(), Jitter: "5s", Run: []*schemas.Run{nil, {}, {MaxConcurrent: new(2)}}[r.IntN(3)],
				Payload: []json.RawMessage{nil, []byte(`null`), []byte(`1.50`), key, []byte(`{` + string(key) + `:[1e400,"\ud83d\ude00",{}]}`)}[r.IntN(5)],
				Timing: schemas.Timing{
					Windows: schemas.Windows{text(): {}, "mon": {text()}}, Recurring: &schemas.Recurring{Days: []schemas.Day{"1", "last"}},
				},
			},
		}
		body, err := schemas.Marshal(schemas.ListReply{Schedules: []schemas.View{view, view}, Cursor: text()})
		var got, want schemas.ListReply
		if err != nil || json.Unmarshal(body, &want) != nil {
			t.Fatalf("%s: %v", body, err)
		}
		if err := fastjson.Unmarshal(body, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\n got %+v (%v)\nwant %+v", body, got, err, want)
		}
	}
}
