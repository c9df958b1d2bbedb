package launch

import (
	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/cmd/internal/wrap"
	"github.com/sandbox-receipt/receipt/receipt/probe"
)

// Probe tries j's sandbox from inside. The rules of the last profile, that of
// --profile or else that of config.yaml, add to the targets.
func (r *Request) Probe(j *wrap.Job, targets probe.Targets) (*probe.Result, error) {
	plan, err := j.Prepare()
	if err != nil {
		return nil, err
	}
	if len(j.Profiles) > 0 {
		p, err := config.LoadProfile(j.Profiles[len(j.Profiles)-1], j.Vars)
		if err != nil {
			return nil, err
		}
		if targets.Rules = (*probe.Rules)(p.Expect(plan.Launch())); targets.Rules == nil && len(r.Profiles) > 0 {
			j.Warn("the profile has no rules, so it adds no targets: `receipt profile learn --rules` writes some")
		}
	}
	return probe.Run(plan, targets)
}
