package autorun

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/jsonc"
	"go.yaml.in/yaml/v3"
)

// lenient is what the tools' own parsers put up with.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// parseJSON reads JSON, which may have comments, into the tree that YAML has. It returns nil if it does not parse.
func parseJSON(content string) []*yaml.Node {
	d := jsontext.NewDecoder(bytes.NewBuffer(jsonc.ToJSONInPlace([]byte(strings.TrimPrefix(content, "\ufeff")))), lenient...)
	root := nextValue(d)
	if _, err := d.ReadToken(); root == nil || root.Kind == yaml.ScalarNode || !errors.Is(err, io.EOF) {
		return nil
	}
	return []*yaml.Node{root}
}

// nextValue returns nil at an error. A value that is no string is an empty scalar.
func nextValue(d *jsontext.Decoder) *yaml.Node {
	token, err := d.ReadToken()
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch {
	case err != nil, d.StackDepth() > maxYAMLDepth:
		return nil
	case token.Kind() == '{':
		n.Kind = yaml.MappingNode
	case token.Kind() == '[':
		n.Kind = yaml.SequenceNode
	case token.Kind() == '"':
		n.Value = token.String()
	}
	for n.Kind != yaml.ScalarNode {
		if kind := d.PeekKind(); kind == '}' || kind == ']' {
			if _, err := d.ReadToken(); err != nil {
				return nil
			}
			break
		}
		child := nextValue(d)
		if child == nil {
			return nil
		}
		n.Content = append(n.Content, child)
	}
	return n
}

// parseMembers returns each member of a JSON text that has one of keys, as a mapping of its own.
// It parses nothing else, so the text may be large.
func parseMembers(content string, keys ...string) (members []*yaml.Node) {
	d, left := new(jsontext.Decoder), int64(maxParsedBytes)
	for _, key := range keys {
		for _, rest, found := strings.Cut(content, `"`+key+`"`); found && left > 0; _, rest, found = strings.Cut(rest, `"`+key+`"`) {
			d.Reset(io.LimitReader(strings.NewReader(strings.TrimLeft(rest, ": \t\r\n")), left), lenient...)
			if value := nextValue(d); value != nil {
				members = append(members, &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, value}})
			}
			left -= 1 + d.InputOffset()
		}
	}
	return members
}
