package yamldoc

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxSplices bounds the changes of one [Rewrite].
const maxSplices = 4096

// Rewrite returns text changed so that it says want. All else stays byte for byte. It
// makes one change at a time and reads the result again, so what it returns does say
// want, even where an alias carried a change further than was meant.
func Rewrite(text string, want *Value) (string, error) {
	for i, limit := 0, maxSplices; i < limit; i++ {
		l, err := newLayout(text)
		if err != nil {
			return "", err
		}
		has := l.value(l.root)
		if has.Equal(want) {
			return text, nil
		}
		// Each change removes a value or puts one in place. Any more are missing their mark.
		limit = min(limit, i+has.count()+want.count())
		if text = l.mend(l.root, want, false); text == l.text {
			break
		}
	}
	return "", ErrLayout
}

// mend returns the text with the first difference between n and want put right, or
// as it is if that cannot be done.
func (l *layout) mend(n *yaml.Node, want *Value, inFlow bool) string {
	switch {
	case n.Kind == yaml.MappingNode && want.Kind == n.Kind:
		return l.mendMapping(n, want)
	case n.Kind == yaml.SequenceNode && want.Kind == n.Kind:
		return l.mendList(n, want)
	case isBlock(n):
		return l.text
	case inFlow || want.Kind != yaml.ScalarNode || isQuoted(n):
		return l.splice(l.body(n), l.end(n), want.flow(isQuoted(n)))
	}
	return l.splice(l.body(n), l.end(n), want.Block)
}

func isQuoted(n *yaml.Node) bool { return n.Style&yaml.DoubleQuotedStyle != 0 }

func (l *layout) splice(from, to int, with string) string { return l.text[:from] + with + l.text[to:] }

func (l *layout) mendMapping(n *yaml.Node, want *Value) string {
	has := l.value(n)
	written := func(name string) int {
		for i := 0; i < len(n.Content); i += 2 {
			if n.Content[i].Value == name {
				return i
			}
		}
		return -1
	}
	for i, key := range want.Keys {
		switch value, at := want.Items[i], written(key.Text); {
		case value.Equal(has.Get(key.Text)):
		case at >= 0:
			return l.mend(n.Content[at+1], value, isFlow(n))
		case isFlow(n):
			quoted := len(n.Content) > 0 && isQuoted(n.Content[0])
			return l.appendInline(n, key.flow(quoted)+": "+value.flow(quoted))
		default:
			return l.addLines(l.end(n), indent(strings.Repeat(" ", n.Content[0].Column-1), entryLines(key, value, l.step())))
		}
	}
	for _, key := range has.Keys {
		if at := written(key.Text); at >= 0 && want.Get(key.Text) == nil {
			return l.remove(n, n.Content[at], n.Content[at+1])
		}
	}
	return l.text
}

func (l *layout) mendList(n *yaml.Node, want *Value) string {
	has, wanted, i := l.value(n).Items, want.Items, 0
	for i < len(has) && i < len(wanted) && has[i].Equal(wanted[i]) {
		i++
	}
	switch {
	case i == len(has), slices.ContainsFunc(wanted[i:], has[i].Equal):
		return l.insert(n, i, wanted[i])
	case i == len(wanted), slices.ContainsFunc(has[i:], wanted[i].Equal):
		return l.remove(n, n.Content[i], n.Content[i])
	}
	return l.mend(n.Content[i], wanted[i], isFlow(n))
}

// insert puts item at index i of the list n.
func (l *layout) insert(n *yaml.Node, i int, item *Value) string {
	if isFlow(n) {
		spelled := item.flow(len(n.Content) > 0 && !slices.ContainsFunc(n.Content, func(n *yaml.Node) bool { return !isQuoted(n) }))
		if i == len(n.Content) {
			return l.appendInline(n, spelled)
		}
		return l.splice(l.start(n.Content[i]), l.start(n.Content[i]), spelled+", ")
	}
	first := l.body(n)
	dash := l.lead(n.Content[0])
	if strings.TrimSpace(dash) != "-" {
		dash = strings.Repeat(" ", first-l.lineStart(first)) + "- "
	}
	lines := itemLines(dash, item, l.step())
	if i == 0 {
		return l.splice(l.lineStart(first), l.lineStart(first), strings.Join(lines, l.eol())+l.eol())
	}
	return l.addLines(l.end(n.Content[i-1]), lines)
}

// addLines puts lines after the one that holds at.
func (l *layout) addLines(at int, lines []string) string {
	return l.splice(l.lineEnd(at), l.lineEnd(at), l.eol()+strings.Join(lines, l.eol()))
}

var (
	commaAfter  = lazy(`^\s*,[ \t]*`)
	commaBefore = lazy(`,[ \t]*$`)
)

// appendInline adds to the end of what stands in brackets.
func (l *layout) appendInline(n *yaml.Node, spelled string) string {
	if len(n.Content) == 0 {
		return l.splice(l.body(n)+1, l.body(n)+1, spelled)
	}
	last := n.Content[len(n.Content)-1]
	at, lead := l.end(n.Content[len(n.Content)-1]), l.lead(last)
	if n.Kind == yaml.MappingNode {
		lead = l.lead(n.Content[len(n.Content)-2])
	}
	if strings.TrimSpace(lead) != "" || l.end(n) <= l.lineEnd(at) {
		return l.splice(at, at, ", "+spelled)
	}
	// Each has a line of its own, and perhaps a comment.
	if strings.HasPrefix(l.text[at:], ",") {
		return l.addLines(at, []string{lead + spelled + ","})
	}
	added := l.addLines(at, []string{lead + spelled})
	return added[:at] + "," + added[at:]
}

// remove takes the nodes from first to last out of n. Outside brackets, that is whole lines.
func (l *layout) remove(n, first, last *yaml.Node) string {
	from, to := l.start(first), l.end(last)
	if isFlow(n) {
		if after := l.past(commaAfter(), to); after > to {
			to = after
		} else {
			from -= len(commaBefore().FindString(l.lead(first)))
		}
		if strings.TrimSpace(l.text[l.lineStart(from):from]+l.text[to:l.lineEnd(to)]) != "" {
			return l.splice(from, to, "")
		}
	} else if lead := strings.TrimSpace(l.lead(first)); lead != "" && (n.Kind == yaml.MappingNode || lead != "-") {
		// The line also begins what holds n, so that dash stays.
		if n.Kind == yaml.MappingNode {
			return l.splice(len(strings.TrimRight(l.text[:from], " ")), l.lineEnd(to), "")
		}
		return l.text
	}
	return l.splice(l.lineStart(from), l.nextLine(to), "")
}

// Nest moves some keys of the top level, with their comments, into the first item of a
// new list. That stands under the key list, where the first of them stood, and begins
// with the line head.
func Nest(text string, keys []string, list, head string) (string, error) {
	l, err := newLayout(text)
	if err != nil || !isBlock(l.root) {
		return "", ErrLayout
	}
	var before, moved, after strings.Builder
	rest, done, outer := &before, 0, l.lead(l.root.Content[0])
	for i := 0; i < len(l.root.Content); i += 2 {
		if !slices.Contains(keys, l.root.Content[i].Value) {
			continue
		}
		from, to := l.lineStart(l.start(l.root.Content[i])), l.nextLine(l.end(l.root.Content[i+1]))
		if i > 0 {
			from = l.withComments(from, l.nextLine(l.end(l.root.Content[i-1])))
		}
		rest.WriteString(text[done:from])
		for at := from; at < to; at = l.nextLine(at) {
			if l.lineEnd(at) > at {
				moved.WriteString(l.step() + "  ")
			}
			moved.WriteString(text[at:l.nextLine(at)])
		}
		rest, done = &after, to
	}
	after.WriteString(text[done:])
	if after.Len() > 0 && !strings.HasSuffix(moved.String(), l.eol()) {
		moved.WriteString(l.eol())
	}
	return before.String() + outer + list + ":" + l.eol() + outer + l.step() + "- " + head + l.eol() + moved.String() + after.String(), nil
}

// withComments returns the start of the comments that stand right above the line at from.
func (l *layout) withComments(from, floor int) int {
	start := floor
	for at := floor; at < from; at = l.nextLine(at) {
		if !strings.HasPrefix(strings.TrimSpace(l.text[at:l.lineEnd(at)]), "#") {
			start = l.nextLine(at)
		}
	}
	return start
}
