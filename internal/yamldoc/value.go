package yamldoc

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Value is what a part of a document says, with aliases and merge keys written out.
// A program changes it, and [Rewrite] then makes the text agree.
type Value struct {
	Kind yaml.Kind
	// Text is that of a scalar. Block and Flow spell it outside and inside brackets.
	Text, Block, Flow string
	// Items holds the items of a list, or the values of Keys.
	Keys, Items []*Value
	// Inline asks for brackets.
	Inline bool
}

// Get returns the value of a key, or nil. v may be nil.
func (v *Value) Get(key string) *Value {
	if i := v.index(key); i >= 0 {
		return v.Items[i]
	}
	return nil
}

func (v *Value) index(key string) int {
	if v == nil {
		return -1
	}
	return slices.IndexFunc(v.Keys, func(k *Value) bool { return k.Text == key })
}

// Set gives a key its value. A new key comes last.
func (v *Value) Set(key, value *Value) {
	if i := v.index(key.Text); i >= 0 {
		v.Items[i] = value
	} else {
		v.Keys, v.Items = append(v.Keys, key), append(v.Items, value)
	}
}

// Delete removes a key, if v has it. v may be nil.
func (v *Value) Delete(key string) {
	if i := v.index(key); i >= 0 {
		v.Keys, v.Items = slices.Delete(v.Keys, i, i+1), slices.Delete(v.Items, i, i+1)
	}
}

// List returns the items of v, where a scalar stands for a list of one. v may be nil.
func (v *Value) List() []*Value {
	switch {
	case v == nil:
		return nil
	case v.Kind == yaml.ScalarNode:
		return []*Value{v}
	}
	return slices.Clone(v.Items)
}

// Clone returns a copy that shares nothing that can be changed.
func (v *Value) Clone() *Value {
	c := *v
	c.Keys, c.Items = slices.Clone(v.Keys), slices.Clone(v.Items)
	for i, item := range c.Items {
		c.Items[i] = item.Clone()
	}
	return &c
}

// Equal reports whether v and w say the same, however they are spelled.
func (v *Value) Equal(w *Value) bool {
	if w == nil || v.Kind != w.Kind || v.Text != w.Text || len(v.Items) != len(w.Items) {
		return false
	}
	for i, item := range v.Items {
		other := w.Items[i]
		if v.Kind == yaml.MappingNode && w.Keys[i].Text != v.Keys[i].Text {
			other = w.Get(v.Keys[i].Text)
		}
		if !item.Equal(other) {
			return false
		}
	}
	return true
}

// count returns the number of values in v, itself included.
func (v *Value) count() int {
	n := 1
	for _, item := range v.Items {
		n += item.count()
	}
	return n
}

// flow spells v for a place inside brackets. With quoted, it uses no bare word, as in JSON.
func (v *Value) flow(quoted bool) string {
	var parts []string
	for i, item := range v.Items {
		if parts = append(parts, item.flow(quoted)); v.Kind == yaml.MappingNode {
			parts[i] = v.Keys[i].flow(quoted) + ": " + parts[i]
		}
	}
	switch {
	case v.Kind == yaml.MappingNode:
		return "{" + strings.Join(parts, ", ") + "}"
	case v.Kind == yaml.SequenceNode:
		return "[" + strings.Join(parts, ", ") + "]"
	case quoted && v.Flow == v.Text:
		return strconv.Quote(v.Text)
	}
	return v.Flow
}

func (v *Value) fitsOneLine() bool { return v.Inline || len(v.Items) == 0 }

// lines spells v for a place outside brackets. step is one level of indentation.
func (v *Value) lines(step string) (lines []string) {
	switch {
	case v.Kind == yaml.ScalarNode:
		return []string{v.Block}
	case v.fitsOneLine():
		return []string{v.flow(false)}
	}
	for i, item := range v.Items {
		if v.Kind == yaml.MappingNode {
			lines = append(lines, entryLines(v.Keys[i], item, step)...)
		} else {
			lines = append(lines, itemLines("- ", item, step)...)
		}
	}
	return lines
}

func entryLines(key, value *Value, step string) []string {
	if value.fitsOneLine() {
		return []string{key.Block + ": " + value.lines(step)[0]}
	}
	return append([]string{key.Block + ":"}, indent(step, value.lines(step))...)
}

func itemLines(dash string, item *Value, step string) []string {
	lines := item.lines(step)
	return append([]string{dash + lines[0]}, indent(strings.Repeat(" ", len(dash)), lines[1:])...)
}

func indent(by string, lines []string) []string {
	for i := range lines {
		lines[i] = by + lines[i]
	}
	return lines
}
