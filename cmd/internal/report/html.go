package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// Limits on the page, which keep it small however many receipts there are.
const (
	maxPageCauses    = 60
	maxPageSandboxes = 30
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"safe": text.Safe, "number": number[int], "count": count[int], "label": label, "detail": detail, "short": shortHash,
	}).Parse(pageHTML))
})

// A pageView is what page.html shows.
type pageView struct {
	*Verdict
	Style           template.CSS
	StyleHash       string
	Word, Headline  string
	Meaning         string
	Tiles           []tile
	Chart           *chart
	Exceptions      []exception
	OtherExceptions int
	Pictures        []picture
	OtherSandboxes  string
	Scope, Basis    []fact
}

type tile struct{ Value, Label, Class string }

// An exception is the causes that share their examples, as the differences of
// one sandbox do.
type exception struct {
	Causes   []verify.CauseGroup
	Examples []verify.Example
	// Count is that of each of Causes.
	Count int
}

type picture struct {
	verify.SandboxGroup
	Standing string
	Zones    []*zone
	Warnings []lint.Finding
}

// WriteHTML writes one page with no script, which loads nothing.
func (r *Verdict) WriteHTML(w io.Writer) error {
	// Browsers hash a style after they have made its line ends plain.
	style := strings.ReplaceAll(pageCSS, "\r\n", "\n")
	sum := sha256.Sum256([]byte(style))
	families := r.families(maxPageSandboxes)
	view := pageView{
		Verdict: r, Style: template.CSS(style), StyleHash: base64.StdEncoding.EncodeToString(sum[:]), //nolint:gosec // It is page.css.
		Word: strings.ToUpper(r.Verdict), Headline: r.headline(), Meaning: Meaning, Tiles: r.tiles(), Chart: newChart(r.Timeline),
		OtherSandboxes: r.otherSandboxes(families), Scope: r.scope(), Basis: r.basis(),
	}
	shown := leading(r.Causes, maxPageCauses)
	view.Exceptions, view.OtherExceptions = exceptions(shown), len(r.Causes)-len(shown)
	for _, s := range families {
		warnings := slices.DeleteFunc(slices.Clone(s.Findings), func(f lint.Finding) bool { return f.Severity == lint.Info })
		view.Pictures = append(view.Pictures, picture{s.SandboxGroup, r.standing(s), zones(s.Reach), warnings})
	}
	if r.Receipt != nil {
		view.Scope = append(view.Scope, fact{"run", r.Receipt.run}, fact{"labels", describeLabels(r.Receipt.Labels)})
	}
	return pageTemplate().Execute(w, view)
}

func (r *Verdict) tiles() []tile {
	bad := func(n uint64, label string) tile {
		if n == 0 {
			return tile{"0", label, ""}
		}
		return tile{number(n), label, "bad"}
	}
	c := r.Counts
	passed, missing := "approved", bad(r.Completeness.Missing.Count, "missing")
	if r.Profile == nil {
		passed = "authentic, sandbox not checked"
	}
	switch w := r.Completeness; {
	case w.Missing.Count > 0:
	case !w.Checked:
		missing = tile{"?", "missing: not checked", "unknown"}
	case w.Expected > w.Runs || !w.Ranged():
		missing = bad(uint64(max(w.Expected-w.Runs, 0)), "fewer than expected")
	case slices.ContainsFunc(r.Causes, hidesRuns):
		missing = tile{"?", "missing: see the exceptions", "unknown"}
	}
	return []tile{
		{number(c.Passed), passed, ""}, bad(uint64(c.OffProfile), "not approved"), bad(uint64(c.NotAuthentic), "not authentic"),
		missing, {number(c.Sandboxes), "distinct sandboxes", ""},
	}
}

// hidesRuns reports whether g may stand for runs that are gone, though no range lacks them.
func hidesRuns(g verify.CauseGroup) bool {
	return g.ID == verify.Withheld || g.ID == verify.LogNotExtended || g.ID == verify.MissingMember || g.ID == verify.BadArchive
}

func exceptions(causes []verify.CauseGroup) (list []exception) {
	for _, g := range causes {
		if g.Examples == nil && g.Example != "" {
			g.Examples = []verify.Example{{Name: g.Example}}
		}
		i := slices.IndexFunc(list, func(e exception) bool { return e.Count == g.Count && slices.Equal(e.Examples, g.Examples) })
		if i < 0 {
			i, list = len(list), append(list, exception{Examples: g.Examples, Count: g.Count})
		}
		list[i].Causes = append(list[i].Causes, g)
	}
	return list
}
