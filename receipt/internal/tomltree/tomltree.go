// Package tomltree reads the strings of a TOML file into the tree that YAML has, so that one
// walk serves both. It takes linear time on any input, which a decoder that looks for
// repeated keys does not.
package tomltree

import (
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"
)

// maxDepth bounds the tables and lists around a value.
const maxDepth = 24

// Parse returns a mapping, and whether it has all of content. If not, it has what single
// lines give. A value that is no string is an empty scalar.
func Parse(content string) (root *yaml.Node, whole bool) {
	content = strings.TrimPrefix(content, "\ufeff")
	if b := newBuilder(); b.parse(content) {
		return b.root, !b.tooDeep
	}
	b := newBuilder()
	for line := range strings.Lines(content) {
		b.parse(line)
	}
	return b.root, false
}

type builder struct {
	parser unstable.Parser
	root   *yaml.Node
	// table is that of the last header, and depth how far down it is.
	table *yaml.Node
	depth int
	// tables holds those that a later key may add to. Of a list of tables, that is the last.
	tables  map[member]*yaml.Node
	tooDeep bool
}

type member struct {
	table *yaml.Node
	key   string
}

func newBuilder() *builder {
	root := &yaml.Node{Kind: yaml.MappingNode}
	return &builder{root: root, table: root, tables: map[member]*yaml.Node{}}
}

func (b *builder) parse(text string) bool {
	for b.parser.Reset([]byte(text)); b.parser.NextExpression(); {
		e := b.parser.Expression()
		if e.Kind == unstable.KeyValue {
			b.set(b.table, e, b.depth)
			continue
		}
		at, depth := b.descend(b.root, e, 0)
		if e.Kind == unstable.ArrayTable {
			delete(b.tables, at)
		}
		b.table, b.depth = b.tableAt(at), depth
	}
	return b.parser.Error() == nil
}

// descend returns the member that the dotted key of e names from table, and its depth.
func (b *builder) descend(table *yaml.Node, e *unstable.Node, depth int) (at member, _ int) {
	for key := e.Key(); key.Next() && b.allows(depth); depth++ {
		if at.table != nil {
			table = b.tableAt(at)
		}
		at = member{table, string(key.Node().Data)}
	}
	return member{table, at.key}, depth
}

func (b *builder) allows(depth int) bool {
	b.tooDeep = b.tooDeep || depth >= maxDepth
	return depth < maxDepth
}

func (b *builder) tableAt(at member) *yaml.Node {
	if b.tables[at] == nil {
		b.tables[at] = &yaml.Node{Kind: yaml.MappingNode}
		at.add(b.tables[at])
	}
	return b.tables[at]
}

func (at member) add(value *yaml.Node) {
	at.table.Content = append(at.table.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: at.key}, value)
}

func (b *builder) set(table *yaml.Node, pair *unstable.Node, depth int) {
	at, depth := b.descend(table, pair, depth)
	at.add(b.value(pair.Value(), depth))
}

func (b *builder) value(v *unstable.Node, depth int) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch {
	case v.Kind == unstable.String:
		n.Value = string(v.Data)
	case v.Kind == unstable.Array && b.allows(depth):
		n.Kind = yaml.SequenceNode
		for item := v.Children(); item.Next(); {
			n.Content = append(n.Content, b.value(item.Node(), depth+1))
		}
	case v.Kind == unstable.InlineTable && b.allows(depth):
		n.Kind = yaml.MappingNode
		for pair := v.Children(); pair.Next(); {
			b.set(n, pair.Node(), depth)
		}
	}
	return n
}

// Strings calls visit for each string beneath n that is not empty, with the keys that lead to it.
func Strings(n *yaml.Node, visit func(keys []string, value string)) {
	var walk func(n *yaml.Node, keys []string)
	walk = func(n *yaml.Node, keys []string) {
		if n.Value != "" {
			visit(keys, n.Value)
		}
		for i, child := range n.Content {
			if n.Kind == yaml.SequenceNode {
				walk(child, keys)
			} else if i%2 == 1 {
				walk(child, append(keys, n.Content[i-1].Value))
			}
		}
	}
	walk(n, nil)
}
