package profile

import (
	"slices"
	"sync"

	"github.com/sandbox-receipt/receipt/canon/reach"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

// Any returns the profile that approves every sandbox and trusts nobody. Its
// defaults still hold: the command must have exited.
func Any() *Profile {
	return &Profile{variants: []*variant{{conditions: defaultConditions()}}}
}

// An Assessment is a profile's judgement of one launch. It is safe for
// concurrent use, and serves every run that has an identical launch.
type Assessment struct {
	variants []func() *judgement
	model    func() *reach.Model
	findings func() []lint.Finding
	summary  func() lint.Summary
}

// A judgement is what one variant makes of a launch.
type judgement struct {
	*variant
	scope    *scope
	holds    bool
	causes   func() []Cause
	coverage Coverage
}

// A Result says whether a run is on a profile.
type Result struct {
	// Variant names the variant that matched, or else the nearest one. It is
	// empty for a profile without variants.
	Variant string
	// Causes is empty exactly if the run is on the profile.
	Causes []Cause
	// Coverage is shared between results, and must not be changed.
	Coverage Coverage
}

// Assess judges l, which must not change afterwards. The work is done when it
// is first needed.
func (p *Profile) Assess(l *receipt.Launch) *Assessment {
	where := newPlaces(l)
	a := &Assessment{
		model:    where.model,
		findings: sync.OnceValue(func() []lint.Finding { return lint.CheckModel(l, where.model()) }),
		summary:  sync.OnceValue(func() lint.Summary { return lint.Summarize(l) }),
	}
	for _, v := range p.variants {
		a.variants = append(a.variants, sync.OnceValue(func() *judgement { return p.judge(v, l, where) }))
	}
	return a
}

// Model returns [receipt.Launch.Reach] of the launch.
func (a *Assessment) Model() *reach.Model { return a.model() }

// Findings returns [lint.Check] of the launch. They must not be changed.
func (a *Assessment) Findings() []lint.Finding { return a.findings() }

// Summary returns [lint.Summarize] of the launch.
func (a *Assessment) Summary() lint.Summary { return a.summary() }

func (p *Profile) judge(v *variant, l *receipt.Launch, where places) *judgement {
	s, causes := p.bind(v, l, where)
	causes = slices.Concat(causes, v.checkLaunch(s), v.checkStreams(s))
	j := &judgement{variant: v, scope: s}
	var broken []form
	for _, f := range v.forms {
		if !f.holds(s) {
			broken = append(broken, f)
		}
		j.coverage.Add(f.coverage())
	}
	j.coverage.Add(v.coverage())
	j.holds = len(causes) == 0 && len(broken) == 0
	j.causes = sync.OnceValue(func() []Cause {
		for _, f := range broken {
			causes = append(causes, f.explain(s)...)
		}
		if !j.holds && len(causes) == 0 {
			return []Cause{{ID: SandboxDiffers, Direction: canon.Different, Text: "the sandbox is not the profile's"}}
		}
		return causes
	})
	return j
}

// Match judges a finished run of the assessed launch.
func (a *Assessment) Match(e *receipt.Execution) Result {
	return a.best(func(j *judgement) []Cause {
		return slices.Concat(j.checkFindings(lint.WithAppeared(a.findings(), e)), j.checkFindings(lint.CheckLimits(e.Resources)),
			j.checkAppeared(j.scope, e), j.checkRequest(j.scope, e.Command, e.Labels), j.checkRun(e), j.checkTried(e))
	})
}

// Admit judges the assessed launch before it runs, leaving out the outcome, the
// observation and the resource limits. command is as the final receipt would have it.
func (a *Assessment) Admit(command receipt.Command, labels map[string]string) Result {
	return a.best(func(j *judgement) []Cause {
		return append(j.checkFindings(a.findings()), j.checkRequest(j.scope, command, labels)...)
	})
}

// best returns the first variant that matches. Failing that, it returns the one
// with the fewest causes, among those that accept the launch if any does.
func (a *Assessment) best(check func(*judgement) []Cause) Result {
	var results []Result
	for _, judged := range a.variants {
		if j := judged(); j.holds {
			result := Result{Variant: j.name, Causes: check(j), Coverage: j.coverage}
			if len(result.Causes) == 0 {
				return result
			}
			results = append(results, result)
		}
	}
	if results == nil {
		for _, judged := range a.variants {
			j := judged()
			results = append(results, Result{Variant: j.name, Causes: slices.Concat(j.causes(), check(j)), Coverage: j.coverage})
		}
	}
	return slices.MinFunc(results, func(a, b Result) int { return len(a.Causes) - len(b.Causes) })
}
