package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
)

// maxTreeDepth is how far the tree is indented. Deeper programs line up there.
const maxTreeDepth = 32

// A traceTree hangs each program under the one that its process ran before, or
// else under its parent's latest. Both come earlier, so there are no cycles.
type traceTree struct {
	*receipt.Trace
	children map[int][]int // by index in Execs, with -1 for the root
}

func (p *page) trace(t *receipt.Trace) {
	tree, latest := traceTree{t, map[int][]int{}}, map[int]int{}
	for i, e := range t.Execs {
		parent, ok := latest[e.PID]
		if !ok || t.Execs[parent].Parent != e.Parent {
			parent, ok = latest[e.Parent]
		}
		if !ok {
			parent = -1
		}
		tree.children[parent], latest[e.PID] = append(tree.children[parent], i), i
	}
	for _, i := range tree.children[-1] {
		p.line("  %s", tree.describe(i, i))
		tree.draw(p, i, "  ", 0)
	}
	if t.Cut {
		p.line("  The trace was cut: it shows %d of %d programs.", len(t.Execs), t.Total)
	}
	if t.Reason != "" {
		p.wrap("  ", "There is no full trace: "+t.Reason)
	}
}

func (t traceTree) draw(p *page, parent int, indent string, depth int) {
	for n, i := range t.children[parent] {
		branch, stem := "├─ ", "│  "
		if n == len(t.children[parent])-1 {
			branch, stem = "└─ ", "   "
		}
		if depth >= maxTreeDepth {
			stem = ""
		}
		p.line("%s%s%s", indent, branch, t.describe(i, parent))
		t.draw(p, i, indent+stem, depth+1)
	}
}

func (t traceTree) describe(i, parent int) string {
	e, above := t.Execs[i], t.Execs[parent]
	s := text.Quote(e.Path)
	if len(e.Args) > 1 {
		s += " " + text.Join(e.Args[1:])
	}
	notes := []string{fmt.Sprintf("pid %d", e.PID)}
	if i != parent && e.PID == above.PID {
		notes = append(notes, "same process")
	}
	var changed []string
	for _, ns := range t.namespaces(e) {
		if !slices.Contains(t.namespaces(above), ns) {
			changed = append(changed, ns.Name)
		}
	}
	if changed != nil {
		notes = append(notes, "new namespaces: "+strings.Join(changed, " "))
	}
	return s + " (" + strings.Join(notes, ", ") + ")"
}

// maxNamespaces is more kinds of namespace than Linux has.
const maxNamespaces = 16

func (t traceTree) namespaces(e receipt.Exec) []receipt.Namespace {
	if e.Namespaces < 0 || e.Namespaces >= len(t.Namespaces) {
		return nil
	}
	set := t.Namespaces[e.Namespaces]
	return set[:min(len(set), maxNamespaces)]
}
