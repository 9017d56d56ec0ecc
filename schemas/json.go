package schemas

import (
	"bytes"
	"encoding/json"
)

// Marshal encodes a body. Unlike json.Marshal it leaves <, > and & alone, so
// that a payload stays as its owner wrote it.
func Marshal(body any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(body)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}
