package profile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/sandbox-receipt/receipt/internal/text"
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
	var found *yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		doc := new(yaml.Node)
		switch err := dec.Decode(doc); {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, &Error{Line: 1, Message: "the profile is empty: `receipt profile learn` writes one"}
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, syntaxError(err, string(data))
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case found != nil:
			return nil, &Error{Line: doc.Line, Message: "a second YAML document begins here: keep one, and list alternatives under `variants`"}
		default:
			found = doc
		}
	}
}

func countIndicators(data []byte) (n int) {
	for _, indicator := range []byte(",[{-:?") {
		n += bytes.Count(data, []byte{indicator})
	}
	return n
}

// syntaxError gives the YAML library's message a line and, if it can, a cause.
func syntaxError(err error, source string) *Error {
	line, message := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		var number string
		number, message, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		// The library's parser counts lines from 0, and its scanner from 1.
		wanted, _ := strings.CutPrefix(message, "did not find expected ")
		if slices.Contains([]string{"key", "node content", "'-' indicator", "',' or ']'", "',' or '}'", "<document start>"}, wanted) {
			line++
		}
	}
	message = fmt.Sprintf("not valid YAML: %.200s", text.Safe(message))
	for i, content := range strings.Split(source, "\n") {
		if slip := slipIn(content, message); slip != "" {
			return &Error{Line: i + 1, Message: message + ": " + slip}
		}
	}
	if strings.Contains(message, "expected ',' or") {
		message += `: inside [ ] or { }, put quotes around a variable, as in "${workspace}"`
	}
	return &Error{Line: line, Message: message}
}

// slipIn names a common slip in one line of a file that the library refused.
func slipIn(line, message string) string {
	code, _, _ := strings.Cut(line, "#")
	alias := strings.Contains(message, "unknown anchor") || strings.Contains(message, "alphabetic or numeric")
	switch {
	case !utf8.ValidString(line):
		return "save the file as UTF-8"
	case strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }):
		return "remove the control character"
	case strings.HasPrefix(code, "<<<<<<< "):
		return "the file holds a merge conflict"
	case strings.HasPrefix(code, "```"):
		return "remove the lines with ```, which are Markdown's"
	case strings.HasPrefix(strings.TrimLeft(code, " "), "\t"):
		return "indent with spaces, not tabs"
	case strings.Contains(code, "\u00a0"):
		return "this line has a no-break space: type a plain one"
	case alias && (strings.Contains(code, " *") || strings.Contains(code, "[*")):
		return "put quotes around a pattern that begins with *"
	}
	return ""
}
