package report

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
)

const probeMeaning = "A probe shows what these attempts came to, on this host at that time. " +
	"It says nothing of attempts that it did not make, or of any run."

// A Probe is the report of `receipt probe`, and of `receipt show` for its results.
type Probe struct {
	Verdict receipt.ProbeVerdict `json:"verdict"`
	Notice  string               `json:"notice"`
	// Verified is false for results that were read from a file, and absent for new ones.
	Verified *bool `json:"signature_checked,omitzero"`
	// Name is the file of the signed results.
	Name    string                      `json:"name"`
	Hash    canon.Digest                `json:"sandbox_profile_hash"`
	Started time.Time                   `json:"started"`
	Labels  map[string]string           `json:"labels,omitempty"`
	Counts  map[receipt.TrialResult]int `json:"counts"`
	Trials  []receipt.Trial             `json:"trials"`

	launch *receipt.Launch
}

var trialResults = []receipt.TrialResult{
	receipt.TrialLeak, receipt.TrialBlocked, receipt.TrialAllowed, receipt.TrialScratch, receipt.TrialInconclusive,
}

// NewProbe reports on results that have just been signed.
func NewProbe(name string, results *receipt.Probe) *Probe {
	r := &Probe{
		Verdict: results.Verdict, Notice: receipt.Notice, Name: name, Hash: results.Hash, Started: results.Started,
		Labels: results.Labels, Counts: map[receipt.TrialResult]int{}, Trials: results.Trials, launch: &results.Launch,
	}
	for _, result := range trialResults {
		r.Counts[result] = 0
	}
	for _, t := range r.Trials {
		r.Counts[t.Result]++
	}
	return r
}

// NewShowProbe reports on results whose signature has not been checked.
func NewShowProbe(name string, results *receipt.Probe) *Probe {
	r := NewProbe(name, results)
	r.Verified = new(false)
	return r
}

// WriteText writes the table of trials, and what they add up to.
func (r *Probe) WriteText(w io.Writer) error {
	p := new(page)
	if r.Verified != nil {
		p.line("%s", unverified)
		p.blank()
		p.line("Declared: what was asked of bwrap")
		p.declared(r.launch)
		p.blank()
	}
	p.trials(r.Trials)
	p.blank()
	p.wrap("", r.headline())
	p.row("sandbox", string(r.Hash))
	p.row("probed", r.Started.Format(time.RFC3339)+" on "+r.launch.Machine.Name)
	p.row("labels", describeLabels(r.Labels))
	p.row("results", r.Name)
	if r.Counts[receipt.TrialInconclusive] > 0 {
		p.row("not shown", "An inconclusive trial is not a pass: a block shows nothing if its control failed too.")
	}
	p.blank()
	p.line("%s", receipt.Notice)
	p.wrap("", probeMeaning)
	return p.flush(w)
}

func (r *Probe) headline() string {
	var counts []string
	for _, result := range trialResults {
		if n := r.Counts[result]; n > 0 && result == receipt.TrialLeak {
			counts = append(counts, text.Count(n, "leak"))
		} else if n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, result))
		}
	}
	word := strings.ToUpper(strings.ReplaceAll(string(r.Verdict), "-", " "))
	return fmt.Sprintf("%s in %s: %s", word, text.Count(len(r.Trials), "trial"), strings.Join(counts, ", "))
}

// trials writes a table whose last column, being the longest, is not padded.
func (p *page) trials(trials []receipt.Trial) {
	type row struct {
		cells          [5]string
		target, detail string
	}
	rows := []row{{cells: [5]string{"RESULT", "ACTION", "EXPECTED", "INSIDE", "CONTROL"}, target: "TARGET"}}
	for _, t := range trials {
		r := row{[5]string{describeResult(t), t.Action, string(t.Expected), t.Inside, t.Control}, describeTarget(t), t.Detail}
		// Only what calls for attention gets a second line.
		if t.Detail != "" && (t.Result == receipt.TrialBlocked || t.Result == receipt.TrialScratch) {
			r.target, r.detail = r.target+": "+t.Detail, ""
		}
		rows = append(rows, r)
	}
	var widths [5]int
	for _, r := range rows {
		for i, cell := range r.cells {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), pageWidth/3))
		}
	}
	for _, r := range rows {
		var lead strings.Builder
		for i, cell := range r.cells {
			fmt.Fprintf(&lead, "%-*s  ", widths[i], cell)
		}
		p.line("%s%s", lead.String(), r.target)
		if r.detail != "" {
			p.line("%*s  %s", utf8.RuneCountInString(lead.String()), "", r.detail)
		}
	}
}

func describeTarget(t receipt.Trial) string {
	if t.Place != "" {
		return fmt.Sprintf("%s at %s (%s)", text.Quote(t.Target), text.Quote(t.Place), t.Origin)
	}
	return fmt.Sprintf("%s (%s)", text.Quote(t.Target), t.Origin)
}

func describeResult(t receipt.Trial) string {
	switch t.Result {
	case receipt.TrialLeak:
		return "LEAK"
	case receipt.TrialAllowed:
		return "allowed as declared"
	case receipt.TrialBlocked:
		switch t.By {
		case "mounts", "namespace":
			return "blocked by the " + t.By
		case "permissions":
			return "blocked by file permissions"
		}
		return "blocked by " + t.By
	}
	return string(t.Result)
}
