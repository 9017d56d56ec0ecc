package catalog

import (
	"errors"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Format is the version of everything that Belfry stores: streams, bucket
// entries, checkpoints and the number of shards.
const Format = 1

// ErrNewerFormat marks data that a later release wrote. It stops the process.
var ErrNewerFormat = errors.New("upgrade Belfry")

// CheckFormat refuses a format newer than Format. what names the data.
func CheckFormat(what string, format int) error {
	if format > Format {
		return fmt.Errorf("%s has stored format %d, which is newer than this release's format %d: %w", what, format, Format, ErrNewerFormat)
	}
	return nil
}

// Verbatim decodes what Belfry stored without judging users' payloads again.
var Verbatim = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
