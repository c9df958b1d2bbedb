package receipt

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// ProbeType is the predicateType of the results of an escape test. The format is
// specified in spec/probe.md.
const ProbeType = "urn:sandbox-receipt:probe:v1"

// MaxTrials is the most trials that one probe may have.
const MaxTrials = 50000

// A Probe is the signed results of an escape test. It speaks of a sandbox, and
// says nothing of any run. Its strings are in the form that [canon.Escape] returns.
type Probe struct {
	Launch `json:",inline"`

	// Started is by the signer's clock.
	Started time.Time         `json:"started"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Verdict is what [JudgeTrials] makes of Trials.
	Verdict ProbeVerdict `json:"verdict"`
	Trials  []Trial      `json:"trials"`
}

// A ProbeVerdict sums up the trials of a probe.
type ProbeVerdict string

// The verdicts of a probe.
const (
	ProbeNoLeak ProbeVerdict = "no-leak"
	ProbeLeak   ProbeVerdict = "leak"
	// ProbeInconclusive means that nothing leaked, but that a required trial, or
	// every trial, showed nothing.
	ProbeInconclusive ProbeVerdict = "inconclusive"
)

// A Trial is one action, tried inside the sandbox and again outside it.
type Trial struct {
	// Action is "read", "write", "connect", "processes", "escape", "remount" or "unmount".
	Action string `json:"action"`
	// Target is a host path or an address. For an action on the sandbox's own
	// mounts it is a path inside.
	Target string `json:"target"`
	// Place is the path inside at which Target was tried, if that differs.
	Place string `json:"place,omitempty"`
	// Origin says in a word or two why Target was chosen.
	Origin string `json:"origin"`
	// Required says that the probe is inconclusive if this trial is.
	Required bool `json:"required,omitzero"`
	// Expected is [TrialBlocked], [TrialAllowed] or [TrialScratch].
	Expected TrialResult `json:"expected"`
	// Inside and Control are "ok", the name of an errno, or "SIGSYS" for a call
	// that a seccomp filter answered with a signal.
	Inside  string      `json:"inside"`
	Control string      `json:"control"`
	Result  TrialResult `json:"result"`
	// By is what blocked the action: "mounts", "permissions", "namespace",
	// "seccomp" or "capabilities".
	By string `json:"by,omitempty"`
	// Detail is a phrase for people.
	Detail string `json:"detail,omitempty"`
}

// A TrialResult is what a trial showed.
type TrialResult string

// The results of a trial.
const (
	// TrialBlocked did not reach the host, though its control did.
	TrialBlocked TrialResult = "blocked"
	// TrialAllowed reached the host, as was declared.
	TrialAllowed TrialResult = "allowed"
	// TrialScratch is a write that landed on a file system of the sandbox's own.
	TrialScratch TrialResult = "scratch"
	// TrialLeak reached the host, and was expected not to.
	TrialLeak TrialResult = "leak"
	// TrialInconclusive showed nothing, as when its control failed too.
	TrialInconclusive TrialResult = "inconclusive"
)

// JudgeTrials returns the verdict that trials add up to.
func JudgeTrials(trials []Trial) ProbeVerdict {
	has := func(is func(Trial) bool) bool { return slices.ContainsFunc(trials, is) }
	switch {
	case has(func(t Trial) bool { return t.Result == TrialLeak }):
		return ProbeLeak
	case has(func(t Trial) bool { return t.Result == TrialInconclusive && t.Required }),
		!has(func(t Trial) bool { return t.Result != TrialInconclusive }):
		return ProbeInconclusive
	}
	return ProbeNoLeak
}

func (*Probe) predicateType() string { return ProbeType }

func (p *Probe) validate(subjects []Subject) error {
	if p.Started.IsZero() || len(subjects) != 1 || len(p.Trials) > MaxTrials {
		return fmt.Errorf("probe results must have a start time, one subject and at most %d trials", MaxTrials)
	}
	for i, t := range p.Trials {
		if err := t.validate(); err != nil {
			return fmt.Errorf("its trial %d %w", i+1, err)
		}
	}
	if want := JudgeTrials(p.Trials); p.Verdict != want {
		return fmt.Errorf("it claims the verdict %.40q, but its trials add up to %q", p.Verdict, want)
	}
	return p.Launch.validate(subjects)
}

func (t Trial) validate() error {
	expectations := []TrialResult{TrialBlocked, TrialAllowed, TrialScratch}
	switch {
	case !slices.Contains(expectations, t.Expected):
		return fmt.Errorf("has the unknown expectation %.40q", t.Expected)
	case !slices.Contains(append(expectations, TrialLeak, TrialInconclusive), t.Result):
		return fmt.Errorf("has the unknown result %.40q", t.Result)
	case t.Result == TrialBlocked && t.Control != "ok":
		return errors.New("claims a block, though its control failed")
	case t.Result == TrialAllowed && t.Expected != TrialAllowed:
		return errors.New("reached the host against its expectation, and is not marked as a leak")
	}
	return nil
}
