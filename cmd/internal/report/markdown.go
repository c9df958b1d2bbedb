package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

// A document is Markdown. Anything that a receipt, a profile or a file name had a
// part in goes through code, since escapes alone leave links, mentions and emoji live.
type document struct{ strings.Builder }

func (d *document) line(format string, args ...any) { fmt.Fprintf(d, format+"\n", args...) }

// code returns s as a code span on one line, in which nothing is markup.
func code(s string) string {
	s = text.Safe(s)
	fence := "`"
	for strings.Contains(s, fence) {
		fence += fence
	}
	if len(fence) > 1 {
		s = " " + s + " "
	}
	return fence + s + fence
}

// WriteMarkdown writes the verdict for a CI job's summary or a pull request.
func (r *Verdict) WriteMarkdown(w io.Writer) error {
	d := new(document)
	d.line("## Sandbox receipts: %s\n\n%s\n\n> **%s** %s", strings.ToUpper(r.Verdict), code(r.headline()), receipt.Notice, Meaning)
	if len(r.Causes) > 0 {
		d.line("\n### Exceptions\n")
		d.exceptions(r.Causes)
	}
	if len(r.Sandboxes) > 0 {
		d.line("\n### Sandboxes\n")
		d.sandboxes(r)
	}
	if slices.ContainsFunc(r.Findings, isWarning) {
		d.line("\n### Warnings\n")
	}
	for _, f := range r.Findings {
		if isWarning(f) {
			d.line("- **%s** (%s, %s): %s", f.ID, f.Severity, count(f.Count, "run"), code(f.Message))
		}
	}
	d.line("\n### Basis\n")
	for _, f := range slices.Concat(r.scope(), r.basis()) {
		d.line("- **%s**: %s", f.Label, code(f.Text))
	}
	d.line("- **checked**: %s", code(strings.Join(r.Checked, "; ")))
	d.line("- **not checked**: %s", code(strings.Join(r.NotChecked, "; ")))
	_, err := io.WriteString(w, d.String())
	return err
}

func isWarning(f verify.FindingGroup) bool { return f.Severity > lint.Info }

func (d *document) exceptions(causes []verify.CauseGroup) {
	shown := leading(causes, 2*maxCauses)
	for _, g := range shown {
		d.line("- **%s**: %s", label(g), code(sentence(g)))
		for _, f := range particulars(g, maxTextExamples) {
			d.line("  - %s %s", f.Label, code(f.Text))
		}
	}
	if rest := len(causes) - len(shown); rest > 0 {
		d.line("- and %d more: `--format json` lists them all", rest)
	}
}

// particulars returns what there is to say of g beyond its sentence.
func particulars(g verify.CauseGroup, examples int) []fact {
	facts := []fact{{"expected", g.Want}, {"found", g.Got}}
	if len(g.Examples) == 0 {
		facts = append(facts, fact{"at", g.Example})
	}
	for _, e := range g.Examples[:min(len(g.Examples), examples)] {
		facts = append(facts, fact{"at", describeExample(e)})
	}
	return slices.DeleteFunc(append(facts, fact{"next", g.Hint}), func(f fact) bool { return f.Text == "" })
}

func (d *document) sandboxes(r *Verdict) {
	shown := r.families(maxTextSandboxes)
	for _, s := range shown {
		d.line("- **%s**: %s", shortHash(s.Hash), code(r.standing(s)))
		for _, row := range s.rows() {
			d.line("  - %s %s", row.Label, code(row.Text))
		}
	}
	if others := r.otherSandboxes(shown); others != "" {
		d.line("- **others**: %s", code(others))
	}
}
