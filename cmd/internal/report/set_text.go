package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

// Limits on a set in text and Markdown.
const (
	maxTextSandboxes = 5
	maxTextExamples  = 3
)

func (r *Verdict) writeSet(p *page) {
	if len(r.Causes) > 0 {
		p.line("Exceptions")
		p.exceptions(r.Causes)
		p.blank()
	}
	if len(r.Sandboxes) > 0 {
		p.line("Sandboxes")
		r.writeSandboxes(p)
		p.blank()
	}
	p.line("Basis")
	for _, f := range slices.Concat(r.scope(), r.basis()) {
		p.row(f.Label, f.Text)
	}
	p.row("checked", strings.Join(r.Checked, "; "))
	p.row("not checked", strings.Join(r.NotChecked, "; "))
}

// leading returns about n of causes, in order. It keeps the first of every id,
// so that one sandbox's many differences cannot crowd out a missing run.
func leading(causes []verify.CauseGroup, n int) (shown []verify.CauseGroup) {
	for i, g := range causes {
		if i < n || !slices.ContainsFunc(shown, func(h verify.CauseGroup) bool { return h.ID == g.ID }) {
			shown = append(shown, g)
		}
	}
	return shown
}

func (p *page) exceptions(causes []verify.CauseGroup) {
	shown := leading(causes, maxCauses)
	var hints []string
	for i, g := range shown {
		p.row(label(g), sentence(g))
		p.sides([2]string{"expected", g.Want}, [2]string{"found", g.Got})
		// The differences of one sandbox share their examples.
		if i+1 == len(shown) || !slices.Equal(g.Examples, shown[i+1].Examples) {
			p.examples(g)
		}
		if g.Hint != "" && !slices.Contains(hints, g.Hint) {
			hints = append(hints, g.Hint)
		}
	}
	if rest := len(causes) - len(shown); rest > 0 {
		p.row("", fmt.Sprintf("and %d more: --format json lists them all", rest))
	}
	p.row("next", hints...)
}

func (p *page) examples(g verify.CauseGroup) {
	lead := "at"
	if g.Count > maxTextExamples {
		lead = "such as"
	}
	for _, e := range g.Examples[:min(len(g.Examples), maxTextExamples)] {
		p.sides([2]string{lead, describeExample(e)})
	}
}

func (r *Verdict) writeSandboxes(p *page) {
	shown := r.families(maxTextSandboxes)
	for _, s := range shown {
		p.row(shortHash(s.Hash), r.standing(s))
		for _, row := range s.rows() {
			p.row("", row.Label+" "+row.Text)
		}
		p.row("", "as in "+s.Example)
	}
	p.row("others", r.otherSandboxes(shown))
	var warnings []string
	for _, f := range r.Findings {
		if f.Severity > lint.Info {
			warnings = append(warnings, fmt.Sprintf("%s (%s, %s)", f.ID, f.Severity, count(f.Count, "run")))
		}
	}
	p.row("warnings", some(warnings, 2*maxWarnings))
}
