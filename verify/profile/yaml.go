package profile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/internal/yamldoc"
)

// Limits on a profile.
const (
	// MaxSize is the size in bytes of the largest profile.
	MaxSize = 2 << 20
	// MaxVariants is the most variants that a profile may have.
	MaxVariants = 256
	// maxIndicators bounds the characters that can begin a node, since the YAML
	// library spends some hundred bytes on each before any can be refused.
	maxIndicators = 1 << 18
	// maxExpanded bounds the profile with every alias written out, counting
	// nodeCost bytes for each node.
	maxExpanded = 8 * MaxSize
	nodeCost    = 32
	// maxMergeDepth bounds merge keys within merged mappings.
	maxMergeDepth = 16
)

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// A reader turns YAML nodes into values. It keeps the first fault, and returns
// zero values from then on, so that callers need not check each step.
type reader struct {
	err  *Error
	cost int
	// source is nil if nothing in the profile can be a slip. alone is the last
	// scalar that stood in place of a list.
	source *yamldoc.Source
	alone  *yaml.Node
}

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = &Error{Line: n.Line, Message: text.Safe(fmt.Sprintf(format, args...))}
	}
}

// follow returns the node that n stands for.
func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// expect returns what n stands for if that is of the given kind, and else an
// empty node.
func (r *reader) expect(n *yaml.Node, kind yaml.Kind) *yaml.Node {
	target := follow(n)
	r.cost += nodeCost + len(target.Value)
	names := [...]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "keys and values"}
	switch {
	case r.cost > maxExpanded:
		r.fail(n, "the profile is larger than %d MiB once its aliases are written out", maxExpanded>>20)
	case isNull(target):
		r.fail(n, "expected %s, found nothing: give a value, or remove the key", names[kind])
	case target.Kind != kind:
		r.fail(n, "expected %s, found %s", names[kind], names[target.Kind])
	case !strings.HasPrefix(target.ShortTag(), "!!") || target.Tag == "!!binary":
		r.fail(n, "the tag %.40q means nothing in a profile: put the value in quotes", target.Tag)
	}
	if r.err != nil {
		return &yaml.Node{Kind: kind, Line: n.Line}
	}
	return target
}

// text returns a scalar as it is written, so that 010, yes and 1e3 stay text.
func (r *reader) text(n *yaml.Node) string { return r.expect(n, yaml.ScalarNode).Value }

// word returns a scalar that may not be empty.
func (r *reader) word(n *yaml.Node) string {
	s := r.text(n)
	if s == "" {
		r.fail(n, "this value cannot be empty")
	}
	return s
}

// choice returns a scalar that must be one of choices.
func choice[S ~string](r *reader, n *yaml.Node, what string, choices ...S) S {
	s := r.text(n)
	if !slices.Contains(choices, S(s)) {
		names := make([]string, len(choices))
		for i, c := range choices {
			names[i] = string(c)
		}
		r.fail(n, "unknown %s %.80q: %s", what, s, suggest(s, names))
	}
	return S(s)
}

func suggest(word string, known []string) string {
	if near := text.Closest(strings.ToLower(word), known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "expected one of " + strings.Join(known, ", ")
}

func (r *reader) digest(n *yaml.Node) canon.Digest {
	d, err := canon.ParseDigest(r.text(n))
	if err != nil {
		r.fail(n, "%.200v", err)
	}
	return d
}

// items returns the elements of a list. A single value stands for a list of one.
func (r *reader) items(n *yaml.Node) []*yaml.Node {
	if target := follow(n); target.Kind == yaml.ScalarNode && !isNull(target) {
		r.alone = n
		return []*yaml.Node{n}
	}
	return r.expect(n, yaml.SequenceNode).Content
}

// listOf reads each element of a list, which may be empty.
func listOf[T any](r *reader, n *yaml.Node, read func(*yaml.Node) T) []T {
	var list []T
	for _, item := range r.items(n) {
		if list = append(list, read(item)); r.err != nil {
			return nil
		}
	}
	return list
}

// someOf is listOf for a list that could mean "none" or "any" if it were empty.
func someOf[T any](r *reader, n *yaml.Node, read func(*yaml.Node) T) []T {
	list := listOf(r, n, read)
	if len(list) == 0 {
		r.fail(n, "this list cannot be empty: fill it in, or remove its key")
	}
	return list
}

// An entry is one key of a mapping, with its value.
type entry struct {
	name       string
	key, value *yaml.Node
}

// entries returns the keys of a mapping in order, and then those that it merges in.
func (r *reader) entries(n *yaml.Node) []entry { return r.merge(n, 0) }

func (r *reader) merge(n *yaml.Node, depth int) (entries []entry) {
	if depth > maxMergeDepth {
		r.fail(n, "merge keys are nested more than %d deep", maxMergeDepth)
	}
	var merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(r.expect(n, yaml.MappingNode).Content, 2) {
		e := entry{r.text(pair[0]), pair[0], pair[1]}
		if line, twice := lines[e.name]; twice {
			r.fail(e.key, "the key %.80q is already on line %d", e.name, line)
		}
		lines[e.name] = e.key.Line
		switch {
		case e.key.Tag != "!!merge":
			entries = append(entries, e)
		case e.value.Kind == yaml.SequenceNode:
			for _, source := range e.value.Content {
				merged = append(merged, r.merge(source, depth+1)...)
			}
		default:
			merged = r.merge(e.value, depth+1)
		}
	}
	for _, e := range merged {
		if _, overridden := lines[e.name]; !overridden {
			lines[e.name], entries = e.key.Line, append(entries, e)
		}
	}
	return entries
}

// fields says what to do with the value of each key that a mapping may have.
type fields map[string]func(*yaml.Node)

// and returns the keys of both f and g.
func (f fields) and(g fields) fields {
	both := maps.Clone(f)
	maps.Copy(both, g)
	return both
}

// mapping reads n, which must have the required keys and none but those of known.
func (r *reader) mapping(n *yaml.Node, known fields, required ...string) {
	if target := follow(n); target.Kind != yaml.MappingNode && !isNull(target) {
		r.fail(n, "expected keys and values here, with the keys %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	entries := r.entries(n)
	r.apply(entries, known)
	for _, name := range required {
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.name == name }) {
			r.fail(n, "the key %q is missing here", name)
		}
	}
}

func (r *reader) apply(entries []entry, known fields) {
	for _, e := range entries {
		read, ok := known[e.name]
		if !ok {
			r.fail(e.key, "unknown key %.80q: %s", e.name, suggest(e.name, slices.Sorted(maps.Keys(known))))
		}
		if r.err != nil {
			return
		}
		read(e.value)
	}
}
