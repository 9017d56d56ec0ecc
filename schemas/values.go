package schemas

import (
	"encoding/json"
	"strconv"
	"time"
)

// Duration is a length of time as written: "90s", "1h30m", "1d", "1w", "3mo"
// where calendar months are allowed, or a number of seconds.
type Duration string

// UnmarshalJSON takes a string or a number.
func (d *Duration) UnmarshalJSON(data []byte) error { return scalar(data, (*string)(d)) }

// Day is a day of a recurring period: a number, "last", or weekday names.
type Day string

// UnmarshalJSON takes a string or a number.
func (d *Day) UnmarshalJSON(data []byte) error { return scalar(data, (*string)(d)) }

// MarshalJSON writes a numbered day as a number.
func (d Day) MarshalJSON() ([]byte, error) {
	if n, err := strconv.Atoi(string(d)); err == nil {
		return json.Marshal(n)
	}
	return json.Marshal(string(d))
}

// Policy says which missed occurrences are sent after an outage.
type Policy string

// The catch-up policies.
const (
	PolicyLatest Policy = "latest"
	PolicyAll    Policy = "all"
	PolicyNone   Policy = "none"
)

// UnmarshalJSON takes a string or a boolean.
func (p *Policy) UnmarshalJSON(data []byte) error { return scalar(data, (*string)(p)) }

// scalar keeps the text of any JSON value, so that validation, which knows the
// field, is the one to refuse it.
func scalar(data []byte, text *string) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, text)
	}
	*text = string(data)
	return nil
}

// StampLayout is RFC 3339 with exactly three decimals.
const StampLayout = "2006-01-02T15:04:05.000Z07:00"

// Stamp is a time that is written to the millisecond.
type Stamp struct{ time.Time }

// MarshalJSON writes the time in StampLayout.
func (s Stamp) MarshalJSON() ([]byte, error) {
	return append(s.AppendFormat([]byte{'"'}, StampLayout), '"'), nil
}
