package profile

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/internal/yamldoc"
)

// An Error is a fault in a profile.
type Error struct {
	// Line counts from 1. It is 0 for a fault of the whole file.
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// parseYAML returns the one document in data.
func parseYAML(data []byte) (*yaml.Node, error) {
	if len(data) > MaxSize {
		return nil, &Error{Message: fmt.Sprintf("the profile is larger than %d MiB", MaxSize>>20)}
	}
	data, err := text.Decode(data)
	if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	if countIndicators(data) > maxIndicators {
		return nil, &Error{Message: "the profile has too many entries: `rules` describe large sandboxes in short"}
	}
	doc, fault := yamldoc.Parse(data, "keep one, and list alternatives under `variants`")
	switch {
	case fault != nil:
		return nil, &Error{Line: fault.Line, Message: text.Safe(fault.Message)}
	case doc == nil:
		return nil, &Error{Line: 1, Message: "the profile is empty: `receipt profile learn` writes one"}
	}
	return doc, nil
}

func countIndicators(data []byte) (n int) {
	for _, indicator := range []byte(",[{-:?") {
		n += bytes.Count(data, []byte{indicator})
	}
	return n
}
