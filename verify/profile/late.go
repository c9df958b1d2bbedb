package profile

import (
	"path"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
)

// checkAppeared holds what the host put within sight during the run against the
// rules, which were judged at launch.
func (v *variant) checkAppeared(s *scope, e *receipt.Execution) (causes []Cause) {
	if len(e.Appeared) == 0 {
		return nil
	}
	f, monitored := v.pathRules(e.Edition), e.MonitoredPaths()
	for _, t := range hidden.selectPaths(&e.Launch, f.restricted[hidden]) {
		for _, vars := range s.homes() {
			p := path.Clean(t.stem(vars))
			_, own := slices.BinarySearch(monitored, p)
			resolved := canon.Resolve(&e.Watched, p).Path
			if i := slices.IndexFunc(e.Appeared, func(a string) bool {
				return canon.Within(a, p) || canon.Within(a, resolved) || !own && canon.Within(resolved, a)
			}); i >= 0 {
				causes = append(causes, wider(BrokeHidden, p, text.Quote(p)+" must be hidden, and the host put "+text.Quote(e.Appeared[i])+
					" within sight during the run", "run again, with a mask on it"))
			}
		}
	}
	for _, p := range s.resolveAll(masked.selectPaths(&e.Launch, f.restricted[masked])) {
		if slices.Contains(e.Appeared, p) {
			causes = append(causes, wider(BrokeMasked, p, text.Quote(p)+" must be masked, and the host put it within sight during the run", "run again, with a mask on it"))
		}
	}
	return slices.Compact(causes)
}

// checkStreams refuses what the standard streams add to a sandbox that is approved
// by its hash, which does not cover them. Rules count it in their closed lists.
func (v *variant) checkStreams(s *scope) (causes []Cause) {
	isFile := func(d canon.Descriptor) bool { return d.Path != "" }
	if len(v.forms) == 0 || v.rules() != nil || !slices.ContainsFunc(s.Spelling.Stdio, isFile) {
		return nil
	}
	for _, e := range s.Reach().StreamExcesses() {
		can := "read"
		if e.Stream == 0 {
			can = "write"
		}
		causes = append(causes, wider(SandboxDiffers, e.Name,
			"the command could "+can+" "+text.Quote(e.Path)+", which was its "+e.Name+", although no mount allows that", "use a pipe in place of the file"))
	}
	return causes
}
