package verify

import (
	"fmt"
	"slices"

	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// The causes for which authentic probe results fail. They are specified in spec/probe.md.
const (
	ProbeLeaked       profile.CauseID = "probe-leak"
	ProbeInconclusive profile.CauseID = "probe-inconclusive"
)

const probeKind = "probe"

// judgeProbe describes authentic probe results, and says why they fail if they do.
func judgeProbe(p *receipt.Probe) (*Statement, []Cause) {
	having := func(result receipt.TrialResult) []receipt.Trial {
		return slices.DeleteFunc(slices.Clone(p.Trials), func(t receipt.Trial) bool { return t.Result != result })
	}
	leaks, open := having(receipt.TrialLeak), having(receipt.TrialInconclusive)
	s := &Statement{Kind: probeKind, Hash: p.Hash, Result: "authentic; no leak"}
	cause := Cause{Subject: string(p.Hash), Hint: "`receipt show` prints its trials"}
	switch p.Verdict {
	case receipt.ProbeLeak:
		s.Result = "authentic; " + text.Count(len(leaks), "leak")
		cause.ID, cause.Text = ProbeLeaked, fmt.Sprintf("a probe of the sandbox %.19s found %s, the first: %s %s",
			p.Hash, text.Count(len(leaks), "leak"), text.Safe(leaks[0].Action), text.Quote(leaks[0].Target))
	case receipt.ProbeInconclusive:
		cause.ID, cause.Text = ProbeInconclusive, fmt.Sprintf("a probe of the sandbox %.19s could not show what it was asked to", p.Hash)
	}
	if s.Result += " in " + text.Count(len(p.Trials), "trial"); len(open) > 0 {
		s.Result += fmt.Sprintf(", %d inconclusive", len(open))
	}
	if cause.ID == "" {
		return s, nil
	}
	return s, []Cause{cause}
}

// relateProbes says whether each probe is of a sandbox that ran, since one of any
// other speaks for no receipt.
func (t *summaryBuilder) relateProbes() {
	probed := false
	for i := range t.Statements {
		s := &t.Statements[i]
		if s.Kind != probeKind {
			continue
		}
		probed = true
		if t.runs.hasSandbox(s.Hash) {
			s.Result += fmt.Sprintf("; its sandbox %.19s is that of a receipt here", s.Hash)
		} else {
			s.Result += fmt.Sprintf("; NO receipt here has its sandbox %.19s", s.Hash)
		}
	}
	if !probed {
		return
	}
	if t.Counts.Total == 0 {
		t.Coverage = profile.Coverage{NotChecked: []string{"any run"}}
	}
	t.Checked = append(t.Checked, "the signature, hash and verdict of probe results")
	t.NotChecked = append(t.NotChecked, "that no other probe results were left out (they are not logged)")
}
