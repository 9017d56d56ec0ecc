package schemas

import (
	"fmt"
	"strconv"
)

// Code classifies an Error. A Code is itself an error, so that
// errors.Is(err, schemas.CodeNotFound) works.
type Code string

// The error codes.
const (
	CodeInvalid     Code = "invalid"
	CodeNotFound    Code = "not_found"
	CodeConflict    Code = "conflict"
	CodeTooLarge    Code = "too_large"
	CodeUnavailable Code = "unavailable"
)

func (c Code) Error() string { return string(c) }

// Errorf makes an Error with this code. field may be empty.
func (c Code) Errorf(field, format string, args ...any) *Error {
	return &Error{Code: c, Field: field, Message: fmt.Sprintf(format, args...)}
}

// Error is a refusal. Message stands alone: it names the field too.
type Error struct {
	Code Code `json:"code"`
	// Field is the path of the offending field, such as "run.timeout".
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// ErrorReply is the body of a refused request.
type ErrorReply struct {
	Error *Error `json:"error"`
}

// Invalid refuses a value, naming the field, the value and what is allowed.
func Invalid(field, value, allowed string) *Error {
	return CodeInvalid.Errorf(field, "%s: %s is not valid: %s", field, Quote(value), allowed)
}

// Quote makes users' text safe and short enough for a message, header or log.
func Quote(text string) string {
	const most = 220
	if len(text) > most {
		return strconv.Quote(text[:most]) + "..."
	}
	return strconv.Quote(text)
}
