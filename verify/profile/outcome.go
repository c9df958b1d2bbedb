package profile

import (
	"slices"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
)

// checkOutcome judges how e ended. An outcome that is not accepted is the one cause,
// unless an exception excuses it: it must not then hide what else the end lacks.
func (v *variant) checkOutcome(a *Assessment, e *receipt.Execution) (causes []Cause) {
	kind := e.Outcome.Kind
	if kind == receipt.Started {
		// It ran, and its signer saw all that it could.
		kind = receipt.Exited
	}
	if !slices.Contains(v.outcomes, kind) {
		causes = []Cause{outcomeCause(e)}
		if excuse, found := a.profile.excuseFor(e, anyDigest, causes[0]); !found || excuse.Expired {
			return causes
		}
	}
	return slices.Concat(causes, v.checkExit(e.Outcome), v.checkEnd(a, e))
}

func outcomeCause(e *receipt.Execution) Cause {
	o := e.Outcome
	c := Cause{ID: BadOutcome, Subject: string(o.Kind), Hint: "if that is routine, list " + string(o.Kind) + " under outcomes in the profile"}
	switch {
	case o.StoppedBy != "":
		c.Text = "the run was " + text.Safe(o.String()) + " (" + string(o.Kind) + ")"
	case o.Ran():
		c.Text = "the command ran, and the profile accepts only other outcomes"
		c.Hint = "if that is routine, list exited under outcomes in the profile"
	case o.Kind == receipt.NotStarted:
		c.Text = "the sandbox could not be set up, and the command never ran (not-started)"
	case o.Signal != "":
		c.Text = "the run was interrupted by " + text.Safe(o.Signal) + " (unfinished)"
	default:
		c.Text = "the command may have run, and its end was not seen (unfinished)"
	}
	return c
}

// lacksItsEnd reports whether e was signed before the command started, by a signer that
// would have looked at the host again afterwards.
func lacksItsEnd(e *receipt.Execution) bool {
	return e.Outcome.Kind == receipt.Unfinished && e.Finished.IsZero() && e.Edition >= reach.Edition2
}

// protectsPaths reports whether v hides a path, or keeps one read-only: by its rules, or
// else by the mounts of the one sandbox that it approves.
func (v *variant) protectsPaths(a *Assessment, edition reach.Edition) bool {
	if rules := v.pathRules(edition); len(slices.Concat(rules.restricted[:]...)) > 0 {
		return true
	}
	return v.rules() == nil && len(a.Summary().Hidden)+len(a.Summary().ReadOnly) > 0
}

// checkEnd fails what holds only if the host left the protected paths alone.
func (v *variant) checkEnd(a *Assessment, e *receipt.Execution) []Cause {
	if !lacksItsEnd(e) || !v.protectsPaths(a, e.Edition) {
		return nil
	}
	return []Cause{{ID: Undecided, Subject: "end",
		Text: "the run's end was not seen (unfinished), so nothing shows that the paths that the profile protects stayed protected",
		Hint: "if the wrapper is often killed, add an exception with `cause: undecided` and `subject: end`"}}
}

func endCoverage(e *receipt.Execution) (cov Coverage) {
	if lacksItsEnd(e) {
		cov.note(false, "anything after the launch (the run's end was not seen)")
	}
	return cov
}
